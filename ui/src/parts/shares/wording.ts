import type { Departure, InboxRow, Receipt } from '@/api/types';
import { count, dotted, sentence } from '@/lib/text';
import { FINDING_KINDS } from '@/parts/findings/kinds';

export function contents({ belief_count, event_count }: InboxRow['payload_summary']): string {
  const parts = [belief_count && count(belief_count, 'belief'), event_count && count(event_count, 'event')];
  return parts.filter(Boolean).join(' and ') || 'No items';
}

/** The line that stands for a share. The ship has none once the text is erased. */
export const previewOf = ({ preview }: { preview: string }) => preview || 'Text erased';

export const statusWord = ({ status, left_out_count }: Pick<InboxRow, 'status' | 'left_out_count'>) =>
  status === 'accepted' && left_out_count > 0 ? 'Accepted in part' : sentence(status);

export const senderAddress = (share: Pick<InboxRow, 'sender_name' | 'peer_name'>) =>
  `${share.sender_name}@${share.peer_name}`;

/** The agent at the other end: the sender on the way in, the recipient on the way out. */
export const otherEnd = ({ peer_id, peer_name }: Receipt) =>
  peer_id.includes('@') ? peer_id : `${peer_id}@${peer_name}`;

/** What a share held when a receipt of the way out was signed. */
export const cargo = ({ items, withheld, findings }: Departure) =>
  dotted(
    count(items, 'item'),
    withheld.length > 0 && `${withheld.length.toLocaleString('en')} withheld`,
    findings.length > 0 && `Found: ${findings.map((kind) => FINDING_KINDS[kind]).join(', ')}`,
  );

// Each table has a member for every case of its generated type, so a new case does not compile until it has words.
export const DECISIONS: Record<Receipt['decision'], string> = {
  accepted: 'Accepted',
  review: 'Held for review',
  rejected: 'Rejected',
};

const OUTCOMES: Record<Departure['outcome'], string> = {
  sent: 'Sent',
  held: 'Held for review',
  refused: 'Refused',
  cancelled: 'Cancelled',
};

const DECIDERS: Record<Receipt['decided_by']['kind'], (receipt: Receipt) => string> = {
  person: ({ decided_by: { name, role } }) =>
    name?.toLowerCase() === role ? (name ?? '') : `${name ?? ''} (${role ?? ''})`,
  policy: ({ policy_id, policy_name, policy_version }) =>
    policy_id ? `${policy_name ?? policy_id}, version ${policy_version ?? ''}` : 'default, as no rule matched',
  agent: ({ decided_by: { name } }) => `${name ?? ''} (agent)`,
  checks: () => 'the ship itself',
  restore: () => 'the ship, as decided before its restore',
};

/** Who or what made a decision: `Night reviewer (reviewer)`, `Production agents, version 4`. */
export const decider = (receipt: Receipt) => DECIDERS[receipt.decided_by.kind](receipt);

export function decisionSentence(receipt: Receipt): string {
  const { decision, decided_by, departure, policy_id } = receipt;
  const who = decider(receipt);
  if (decided_by.kind === 'person' && decision === 'review') return `First approval by ${who}`;
  if (decision === 'accepted' && receipt.part) return `Accepted in part by ${who}`;
  if (!departure) return `${DECISIONS[decision]} by ${who}`;
  // "Sent by" would name them as the sender.
  if (departure.outcome === 'sent' && decided_by.kind === 'person') return `Released by ${who}`;
  if (departure.outcome === 'sent' && decided_by.kind === 'policy' && policy_id) return `Sent under ${who}`;
  return `${OUTCOMES[departure.outcome]} by ${who}`;
}
