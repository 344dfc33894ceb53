import type { Body, Policy, PolicyVersion, Rule } from '@/api/types';
import type { Path } from '@/lib/merge';
import { commaList, optional } from '@/lib/text';
import { renamedShip } from '@/parts/policies/renamedShip';
import { ruleTitle, ruleConditions } from '@/parts/policies/wording';

type Ships = Policy['ships'];

export const reachOf = ({ workspace, scope }: PolicyVersion) =>
  `${workspace ?? 'every workspace'} / ${scope ?? 'every scope'}`;

const ruleLine = (rule: Rule, place: number) =>
  [`${place + 1} · ${ruleTitle(rule)}`, ...ruleConditions(rule)].join(' · ');

/** A policy as sentences, one for each thing that can differ between versions. */
export function policyLines(policy: PolicyVersion): string[] {
  const rules = policy.rules.map(ruleLine);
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
  /** The ship that the pattern meant when it was read, so that a rename meanwhile changes nothing. */
  ship?: Ships[number];
}

export const RULE_LABELS = {
  action: 'Action',
  pattern: 'Sender',
  types: 'Content types',
  scopes: 'Scopes',
  confidence: 'Least confidence',
  anchored: 'Must be anchored',
  twoApprovers: 'Two approvers',
  reason: 'Reason for the sender',
} satisfies Partial<Record<keyof RuleDraft, string>>;

/** Names one field of one of these rules, or with an empty path all of them. */
export function rulePart(rules: Rule[], [place, field]: Path): string {
  if (!place) return `All the rules. Theirs are: ${rules.map(ruleLine).join('; ')}`;
  const labels: Record<string, string> = { ...RULE_LABELS, ship: RULE_LABELS.pattern };
  return `Rule ${Number(place) + 1}: ${labels[field ?? ''] ?? 'all of it'}`;
}

export const NEW_RULE: Rule = { match: {}, action: 'review' };

/** Whether the rule decides by itself, so that the reason is its to give. */
export const givesReason = ({ action, twoApprovers }: RuleDraft) =>
  action === 'reject' || (action === 'accept' && !twoApprovers);

/** The rule as it would be written today, when a ship may have another name. */
export function draftOf(rule: Rule, key: number, ships: Ships = []): RuleDraft {
  const pattern = renamedShip(rule, ships)?.today ?? rule.match?.peer_pattern ?? '';
  const ship = ships.find((meant) => meant.pattern === rule.match?.peer_pattern);
  return {
    key,
    action: rule.action,
    pattern,
    types: rule.match?.content_types?.join(', ') ?? '',
    scopes: rule.match?.scopes?.join(', ') ?? '',
    confidence: rule.min_confidence?.toString() ?? '',
    anchored: rule.require_anchored ?? false,
    twoApprovers: rule.approvals === 2,
    reason: rule.reason ?? '',
    ship: ship && { ...ship, pattern },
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

/** What another ship needs to run the same policy. */
export function portable(policy: PolicyVersion, ships: Ships = []): Body<'/v1/federation/policies'> {
  const { policy_id, name, priority, workspace, scope, rules } = policy;
  const renamed = rules.flatMap((rule) => renamedShip(rule, ships) ?? []);
  return { policy_id, name, priority, workspace, scope, rules, ships: renamed.length ? renamed : undefined };
}
