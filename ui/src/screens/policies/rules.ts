import type { Body, Policy, PolicyVersion, Rule } from '@/api/types';
import { commaList, optional } from '@/lib/text';
import { renamedShip } from '@/parts/policies/renamedShip';
import { ruleTitle, ruleConditions } from '@/parts/policies/wording';

export const reachOf = ({ workspace, scope }: PolicyVersion) =>
  `${workspace ?? 'every workspace'} / ${scope ?? 'every scope'}`;

/** A policy as sentences, one for each thing that can differ between versions. */
export function policyLines(policy: PolicyVersion): string[] {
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
  reason: string;
}

export const NEW_RULE: Rule = { match: {}, action: 'review' };

/** Whether the rule decides by itself, so that the reason is its to give. */
export const givesReason = ({ action, twoApprovers }: RuleDraft) =>
  action === 'reject' || (action === 'accept' && !twoApprovers);

export function draftOf(rule: Rule, key: number): RuleDraft {
  return {
    key,
    action: rule.action,
    pattern: rule.match?.peer_pattern ?? '',
    types: rule.match?.content_types?.join(', ') ?? '',
    scopes: rule.match?.scopes?.join(', ') ?? '',
    confidence: rule.min_confidence?.toString() ?? '',
    anchored: rule.require_anchored ?? false,
    twoApprovers: rule.approvals === 2,
    reason: rule.reason ?? '',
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
    reason: givesReason(draft) ? optional(draft.reason) : undefined,
  };
}

type Ships = Policy['ships'];

/** A rule as it would be written today. */
export function byTodaysNames(rule: Rule, ships: Ships): Rule {
  const ship = renamedShip(rule, ships);
  return ship ? { ...rule, match: { ...rule.match, peer_pattern: ship.today } } : rule;
}

/** What another ship needs to run the same policy. */
export function portable(policy: PolicyVersion, ships: Ships = []): Body<'/v1/federation/policies'> {
  const { policy_id, name, priority, workspace, scope, rules } = policy;
  const renamed = rules.flatMap((rule) => renamedShip(rule, ships) ?? []);
  return { policy_id, name, priority, workspace, scope, rules, ships: renamed.length ? renamed : undefined };
}
