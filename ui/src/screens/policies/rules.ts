import type { Body, Direction, Policy, PolicyVersion, Rule } from '@/api/types';
import type { Path } from '@/lib/merge';
import { commaList, optional } from '@/lib/text';
import type { FindingKind } from '@/parts/findings/kinds';
import { renamedShip } from '@/parts/policies/renamedShip';
import { ruleTitle, ruleConditions } from '@/parts/policies/wording';

type Ships = Policy['ships'];

export const reachOf = ({ workspace, scope }: PolicyVersion) =>
  `${workspace ?? 'every workspace'} / ${scope ?? 'every scope'}`;

const ruleLines = (rules: Rule[], direction: Direction) =>
  rules.map((rule, place) => [place + 1, ruleTitle(rule, direction), ...ruleConditions(rule, direction)].join(' · '));

/** A policy as sentences, one for each thing that can differ between versions. */
export function policyLines(policy: PolicyVersion): string[] {
  const rules = ruleLines(policy.rules, policy.direction);
  return [`Named ${policy.name}`, `Priority ${policy.priority}`, `Applies to ${reachOf(policy)}`, ...rules];
}

/** A rule as its form holds it. */
export interface RuleDraft {
  key: number;
  action: Rule['action'];
  pattern: string;
  agents: string;
  types: string;
  scopes: string;
  findings: FindingKind[];
  /** One to a line. */
  phrases: string;
  confidence: string;
  anchored: boolean;
  twoApprovers: boolean;
  allow: FindingKind[];
  reason: string;
  /** The ship that the pattern meant when it was read, so that a rename meanwhile changes nothing. */
  ship?: Ships[number];
}

const INCOMING_LABELS = {
  action: 'Action',
  pattern: 'Sender',
  agents: 'Sending agents',
  types: 'Content types',
  scopes: 'Scopes',
  findings: 'Only if the scan finds one of',
  phrases: 'Only with one of these phrases',
  confidence: 'Least confidence',
  anchored: 'Must be anchored',
  twoApprovers: 'Two approvers',
  allow: 'Send even if the scan finds',
  reason: 'Reason for the sender',
} satisfies Partial<Record<keyof RuleDraft, string>>;

export type RuleField = keyof typeof INCOMING_LABELS;

export const RULE_LABELS: Record<Direction, Record<RuleField, string>> = {
  in: INCOMING_LABELS,
  out: { ...INCOMING_LABELS, pattern: 'Recipient', reason: 'Reason for our agent' },
};

/** Names one field of one of these rules, or with an empty path all of them. */
export function rulePart(rules: Rule[], direction: Direction, [place, field]: Path): string {
  if (!place) return `All the rules. Theirs are: ${ruleLines(rules, direction).join('; ')}`;
  const labels: Record<string, string> = { ...RULE_LABELS[direction], ship: RULE_LABELS[direction].pattern };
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
    agents: rule.match?.agents?.join(', ') ?? '',
    types: rule.match?.content_types?.join(', ') ?? '',
    scopes: rule.match?.scopes?.join(', ') ?? '',
    findings: rule.match?.findings ?? [],
    phrases: rule.match?.text?.join('\n') ?? '',
    confidence: rule.min_confidence?.toString() ?? '',
    anchored: rule.require_anchored ?? false,
    twoApprovers: rule.approvals === 2,
    allow: rule.allow ?? [],
    reason: rule.reason ?? '',
    ship: ship && { ...ship, pattern },
  };
}

export function ruleOf(draft: RuleDraft): Rule {
  const list = (text: string) => (commaList(text).length ? commaList(text) : undefined);
  const phrases = draft.phrases.split('\n').flatMap((line) => optional(line) ?? []);
  return {
    match: {
      peer_pattern: optional(draft.pattern) ?? '*',
      agents: list(draft.agents),
      content_types: list(draft.types),
      scopes: list(draft.scopes),
      findings: draft.findings.length ? draft.findings : undefined,
      text: phrases.length ? phrases : undefined,
    },
    action: draft.action,
    min_confidence: draft.confidence === '' ? undefined : Number(draft.confidence),
    require_anchored: draft.anchored || undefined,
    approvals: draft.twoApprovers && draft.action !== 'reject' ? 2 : undefined,
    allow: draft.action === 'accept' && draft.allow.length ? draft.allow : undefined,
    reason: givesReason(draft) ? optional(draft.reason) : undefined,
  };
}

/** What another ship needs to run the same policy. */
export function portable(policy: PolicyVersion, ships: Ships = []): Body<'/v1/federation/policies'> {
  const { policy_id, name, direction, priority, workspace, scope, rules } = policy;
  const renamed = rules.flatMap((rule) => renamedShip(rule, ships) ?? []);
  return { policy_id, name, direction, priority, workspace, scope, rules, ships: renamed.length ? renamed : undefined };
}
