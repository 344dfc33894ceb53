import type { InboxRow, Receipt } from '@/api/types';
import { count } from '@/lib/text';

export function contents({ belief_count, event_count }: InboxRow['payload_summary']): string {
  const parts = [belief_count && count(belief_count, 'belief'), event_count && count(event_count, 'event')];
  return parts.filter(Boolean).join(' and ') || 'No items';
}

/** The line that stands for a share. The ship has none once the text is erased. */
export const previewOf = ({ preview }: { preview: string }) => preview || 'Text erased';

export const senderAddress = (share: Pick<InboxRow, 'sender_name' | 'peer_name'>) =>
  `${share.sender_name}@${share.peer_name}`;

// Each table has a member for every case of its generated type, so a new case does not compile until it has words.
export const DECISIONS: Record<Receipt['decision'], string> = {
  accepted: 'Accepted',
  review: 'Held for review',
  rejected: 'Rejected',
};

const DECIDERS: Record<Receipt['decided_by']['kind'], (receipt: Receipt) => string> = {
  person: ({ decided_by: { name, role } }) =>
    name?.toLowerCase() === role ? (name ?? '') : `${name ?? ''} (${role ?? ''})`,
  policy: ({ policy_id, policy_name, policy_version }) =>
    policy_id ? `${policy_name ?? policy_id}, version ${policy_version ?? ''}` : 'default, as no rule matched',
  checks: () => 'the ship itself',
  restore: () => 'the ship, as decided before its restore',
};

/** Who or what made a decision: `Night reviewer (reviewer)`, `Production agents, version 4`. */
export const decider = (receipt: Receipt) => DECIDERS[receipt.decided_by.kind](receipt);

export function decisionSentence(receipt: Receipt): string {
  const firstOfTwo = receipt.decision === 'review' && receipt.decided_by.kind === 'person';
  return `${firstOfTwo ? 'First approval' : DECISIONS[receipt.decision]} by ${decider(receipt)}`;
}
