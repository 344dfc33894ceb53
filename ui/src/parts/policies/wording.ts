import type { Rule } from '@/api/types';
import { sentence } from '@/lib/text';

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
    rule.reason && `Tells the sender “${rule.reason}”`,
  ].filter((condition) => typeof condition === 'string');
}
