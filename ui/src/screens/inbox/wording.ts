import type { InboxRow, Receipt } from '@/api/types';
import { count } from '@/lib/text';

export function contents({ belief_count, event_count }: InboxRow['payload_summary']): string {
  const parts = [belief_count && count(belief_count, 'belief'), event_count && count(event_count, 'event')];
  return parts.filter(Boolean).join(' and ') || 'No items';
}

export const senderAddress = (share: Pick<InboxRow, 'sender_name' | 'peer_name'>) =>
  `${share.sender_name}@${share.peer_name}`;

/** Who or what made a decision: `Night reviewer (reviewer)`, `Production agents, version 4`. */
export function decider(receipt: Receipt): string {
  const { kind, name, role } = receipt.decided_by;
  if (kind === 'person') return name?.toLowerCase() === role ? (name ?? '') : `${name ?? ''} (${role ?? ''})`;
  if (kind === 'checks') return 'the ship’s checks';
  return receipt.policy_id
    ? `${receipt.policy_name ?? receipt.policy_id}, version ${receipt.policy_version ?? ''}`
    : 'default, as no rule matched';
}

const VERBS = { accepted: 'Accepted', rejected: 'Rejected', review: 'Held for review' };

export function decisionSentence(receipt: Receipt): string {
  const firstOfTwo = receipt.decision === 'review' && receipt.decided_by.kind === 'person';
  return `${firstOfTwo ? 'First approval' : VERBS[receipt.decision]} by ${decider(receipt)}`;
}
