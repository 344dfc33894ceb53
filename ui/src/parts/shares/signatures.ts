import type { Receipt } from '@/api/types';

const same = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();

/** The person who decides in this receipt. Cancelling is the sender's own act, and needs no key. */
const deciderOf = ({ decided_by, departure }: Receipt) =>
  decided_by.kind === 'person' && departure?.outcome !== 'cancelled' ? decided_by.name : undefined;

/** Everyone whose decision a receipt reports: the first of two approvers too. */
export function deciders(receipt: Receipt): string[] {
  const now = deciderOf(receipt);
  const approvers = receipt.decision === 'accepted' ? receipt.approved_by : [];
  return now ? [...approvers.filter((name) => !same(name, now)), now] : approvers;
}

export const signatureOf = ({ signed_by }: Receipt, person: string) =>
  signed_by?.find(({ name }) => same(name, person));

/** On whose word the person who decides in this receipt did so. */
export function wordOf(receipt: Receipt) {
  const name = deciderOf(receipt);
  if (!name) return undefined;
  const signature = signatureOf(receipt, name);
  if (!signature) return 'on the ship’s word';
  return signature.after_reset ? 'signed by a key made after a reset' : 'signed by their own key';
}
