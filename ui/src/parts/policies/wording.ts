import type { Direction, Rule } from '@/api/types';
import { sentence } from '@/lib/text';
import { ARRIVAL_KINDS, FINDING_KINDS } from '@/parts/findings/kinds';

export const DIRECTIONS: Record<Direction, string> = { in: 'Incoming', out: 'Outgoing' };

export const ACTIONS: Record<Direction, Record<Rule['action'], string>> = {
  in: { accept: 'Accept', review: 'Hold for review', reject: 'Reject' },
  out: { accept: 'Send', review: 'Hold for review', reject: 'Refuse' },
};

export function ruleTitle({ action, match }: Rule, direction: Direction = 'in'): string {
  const pattern = match?.peer_pattern ?? '*';
  const party = pattern === '*' ? 'anyone' : pattern;
  if (direction === 'in') return `${sentence(action)} from ${party}`;
  return { accept: `Send to ${party}`, review: `Hold shares to ${party}`, reject: `Refuse shares to ${party}` }[action];
}

export function ruleConditions(rule: Rule, direction: Direction = 'in'): string[] {
  const { agents, content_types, scopes, findings, text } = rule.match ?? {};
  return [
    agents?.length && `From ${agents.join(', ')}`,
    content_types?.length && `Content: ${content_types.join(', ')}`,
    scopes?.length && `Scope: ${scopes.join(', ')}`,
    findings?.length &&
      (findings.length === ARRIVAL_KINDS.length
        ? 'Any finding'
        : `Finding: ${findings.map((kind) => FINDING_KINDS[kind]).join(', ')}`),
    text?.length && `Text: ${text.map((phrase) => `“${phrase}”`).join(', ')}`,
    typeof rule.min_confidence === 'number' && `Confidence of ${rule.min_confidence} or more`,
    rule.require_anchored && 'Anchored',
    rule.approvals === 2 && 'Two approvers',
    rule.allow?.length && `Even with: ${rule.allow.map((kind) => FINDING_KINDS[kind]).join(', ')}`,
    rule.reason && `Tells ${direction === 'in' ? 'the sender' : 'our agent'} “${rule.reason}”`,
  ].filter((condition) => typeof condition === 'string');
}
