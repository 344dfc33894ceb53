import { useGet } from '@/api/hooks';
import type { Place } from '@/context/navigation';

export const ACTIONS: { label: string; place: Place; anyRole?: true }[] = [
  { label: 'Invite a ship', place: { screen: 'fleet', dialog: 'invite' } },
  { label: 'Join a ship with an invite', place: { screen: 'fleet', dialog: 'join' } },
  { label: 'Add an agent', place: { screen: 'agents', dialog: 'add' } },
  { label: 'Record a belief', place: { screen: 'knowledge', dialog: 'record' } },
  { label: 'Record an event', place: { screen: 'knowledge', tab: 'events', dialog: 'record' } },
  { label: 'Make a team workspace', place: { screen: 'agents', tab: 'teams', dialog: 'team' } },
  {
    label: 'Feed a partner with a standing share',
    place: { screen: 'knowledge', tab: 'standing', dialog: 'standing' },
  },
  { label: 'Erase a subject', place: { screen: 'knowledge', tab: 'withdrawals', dialog: 'erase' } },
  { label: 'Write a policy', place: { screen: 'policies', dialog: 'new' } },
  { label: 'Propose a transfer', place: { screen: 'transfers', dialog: 'propose' } },
  { label: 'Rotate the signing key', place: { screen: 'keys', dialog: 'rotate' } },
  { label: 'Test my recovery kit', place: { screen: 'keys', dialog: 'test' } },
  { label: 'Recover the ship', place: { screen: 'keys', dialog: 'recover' } },
  { label: 'Back up the ship', place: { screen: 'settings', tab: 'backups' } },
  { label: 'Test a backup', place: { screen: 'settings', tab: 'backups', dialog: 'drill' } },
  { label: 'Rename the ship', place: { screen: 'settings', tab: 'ship', dialog: 'rename' } },
  { label: 'Move the ship to another computer', place: { screen: 'settings', tab: 'ship', dialog: 'move' } },
  { label: 'Change the Standing Orders', place: { screen: 'settings', tab: 'orders' } },
  { label: 'Set retention rules', place: { screen: 'settings', tab: 'retention' } },
  { label: 'Check a certificate', place: { screen: 'ledger', dialog: 'check' }, anyRole: true },
  { label: 'Invite someone to the crew', place: { screen: 'access', tab: 'crew', dialog: 'invite' } },
  { label: 'Grant a capability', place: { screen: 'access', tab: 'capabilities', dialog: 'grant' } },
  { label: 'Run an object', place: { screen: 'fleet', tab: 'intents', dialog: 'run' } },
  { label: 'Publish over OIP', place: { screen: 'access', tab: 'oip', dialog: 'publish' } },
  { label: 'Publish over A2A', place: { screen: 'access', tab: 'a2a', dialog: 'publish' } },
  { label: 'Browse an ARD catalog', place: { screen: 'access', tab: 'ard', dialog: 'browse' } },
  { label: 'Open the OIP self-test', place: { screen: 'access', tab: 'selftest' }, anyRole: true },
  { label: 'Import beliefs and events', place: { screen: 'knowledge', dialog: 'import' } },
  { label: 'Export beliefs and events', place: { screen: 'knowledge', dialog: 'export' }, anyRole: true },
  { label: 'Import policies', place: { screen: 'policies', dialog: 'import' } },
  { label: 'Set up alerts', place: { screen: 'settings', tab: 'alerts' } },
  { label: 'Set up time stamps', place: { screen: 'settings', tab: 'stamps' } },
  { label: 'Verify an evidence file', place: { screen: 'receipts', dialog: 'verify' }, anyRole: true },
  { label: 'Show who has witnessed the log', place: { screen: 'fleet', tab: 'witnesses' }, anyRole: true },
  { label: 'Show my own key', place: { screen: 'access', tab: 'crew' }, anyRole: true },
  { label: 'Add a ProbOS node', place: { screen: 'fleet', tab: 'probos', dialog: 'add' } },
  { label: 'Set up ZeroMQ, NATS or TLS', place: { screen: 'settings', tab: 'transports' } },
  { label: 'Show held outgoing shares', place: { screen: 'inbox', tab: 'outgoing' }, anyRole: true },
  { label: 'Show the outbox', place: { screen: 'knowledge', tab: 'outbox' }, anyRole: true },
  {
    label: 'Show withdrawals and requests to erase',
    place: { screen: 'knowledge', tab: 'withdrawals' },
    anyRole: true,
  },
  { label: 'Show refused messages', place: { screen: 'fleet', dialog: 'refusals' }, anyRole: true },
  { label: 'Show administrative acts', place: { screen: 'receipts', tab: 'acts' }, anyRole: true },
  { label: 'Show refused sign-ins', place: { screen: 'receipts', tab: 'sign-ins' }, anyRole: true },
];

/** The record that a pasted id names. */
export function useRecordOf(id: string): { kind: string; place: Place } | undefined {
  const is = (prefix: string) => id.startsWith(prefix) && /^[\w-]+$/.test(id) && id.length > prefix.length;
  const path = { path: { id } };
  const received = useGet(
    '/v1/federation/inbox/{id}',
    { ...path, query: { limit: 1 } },
    { enabled: is('share_') },
  ).data;
  const sent = useGet('/v1/federation/outbox/{id}', { ...path, query: { limit: 1 } }, { enabled: is('share_') }).data;
  const item = useGet('/v1/items/{id}', path, { enabled: is('bel_') || is('evt_') }).data;
  const receipt = useGet('/v1/federation/receipts/{id}', path, { enabled: is('frc_') }).data;
  const transfer = useGet('/v1/transfers/{id}', path, { enabled: is('xfer_') }).data;
  const withdrawal = useGet('/v1/withdrawals/{id}', path, { enabled: is('wdr_') }).data;
  const standing = useGet('/v1/federation/standing-shares/{id}', path, { enabled: is('std_') }).data;
  const hashed = useGet(
    '/v1/ledger',
    { query: { q: id, limit: 1 } },
    { enabled: /^(0x[0-9a-f]{64}|did:\S+#\S+)$/.test(id) },
  );
  const block = hashed.data?.blocks[0];

  if (transfer) return { kind: 'transfer', place: { screen: 'transfers', id } };
  if (withdrawal) return { kind: 'withdrawal', place: { screen: 'knowledge', tab: 'withdrawals', id } };
  if (standing) return { kind: 'standing share', place: { screen: 'knowledge', tab: 'standing', id } };
  if (block) return { kind: 'the ledger block of', place: { screen: 'ledger', id: String(block.index) } };
  if (received) return { kind: 'share', place: { screen: 'inbox', tab: received.status, id } };
  if (sent?.status === 'held') return { kind: 'held share', place: { screen: 'inbox', tab: 'outgoing', id } };
  if (sent) return { kind: 'sent share', place: { screen: 'knowledge', tab: 'outbox', id } };
  if (item) return { kind: item.kind, place: { screen: 'knowledge', tab: `${item.kind}s`, id } };
  return receipt && { kind: 'receipt', place: { screen: 'receipts', id } };
}
