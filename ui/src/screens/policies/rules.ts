import type { Body, Policy, Rule } from '@/api/types';
import { commaList, optional, sentence } from '@/lib/text';

export function ruleTitle({ action, match }: Rule): string {
  const pattern = match?.peer_pattern ?? '*';
  return `${sentence(action)} from ${pattern === '*' ? 'anyone' : pattern}`;
}

export function ruleConditions(rule: Rule): string[] {
  const { content_types, scopes } = rule.match ?? {};
  return [
    content_types?.length && `Content: ${content_types.join(', ')}`,
    scopes?.length && `Scope: ${scopes.join(', ')}`,
    typeof rule.min_confidence === 'number' && `Confidence of ${rule.min_confidence} or more`,
    rule.require_anchored && 'Anchored',
    rule.approvals === 2 && 'Two approvers',
  ].filter((condition) => typeof condition === 'string');
}

export const reachOf = ({ workspace, scope }: Policy) =>
  `${workspace ?? 'every workspace'} / ${scope ?? 'every scope'}`;

/** A policy as sentences, one for each thing that can differ between versions. */
export function policyLines(policy: Policy): string[] {
  const rules = policy.rules.map((rule, place) =>
    [`${place + 1} · ${ruleTitle(rule)}`, ...ruleConditions(rule)].join(' · '),
  );
  return [`Named ${policy.name}`, `Priority ${policy.priority}`, `Applies to ${reachOf(policy)}`, ...rules];
}

/** A rule as its form holds it. */
export interface RuleDraft {
  key: number;
  action: Rule['action'];
  pattern: string;
  types: string;
  scopes: string;
  confidence: string;
  anchored: boolean;
  twoApprovers: boolean;
}

let lastKey = 0;

export function draftOf(rule: Rule = { match: {}, action: 'review' }): RuleDraft {
  return {
    key: ++lastKey,
    action: rule.action,
    pattern: rule.match?.peer_pattern ?? '',
    types: rule.match?.content_types?.join(', ') ?? '',
    scopes: rule.match?.scopes?.join(', ') ?? '',
    confidence: rule.min_confidence?.toString() ?? '',
    anchored: rule.require_anchored ?? false,
    twoApprovers: rule.approvals === 2,
  };
}

export function ruleOf(draft: RuleDraft): Rule {
  const list = (text: string) => (commaList(text).length ? commaList(text) : undefined);
  return {
    match: {
      peer_pattern: optional(draft.pattern) ?? '*',
      content_types: list(draft.types),
      scopes: list(draft.scopes),
    },
    action: draft.action,
    min_confidence: draft.confidence === '' ? undefined : Number(draft.confidence),
    require_anchored: draft.anchored || undefined,
    approvals: draft.twoApprovers && draft.action !== 'reject' ? 2 : undefined,
  };
}

/** What another ship needs to run the same policy. */
export function portable({
  policy_id,
  name,
  priority,
  workspace,
  scope,
  rules,
}: Policy): Body<'/v1/federation/policies'> {
  return { policy_id, name, priority, workspace, scope, rules };
}
