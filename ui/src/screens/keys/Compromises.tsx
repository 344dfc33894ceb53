import { TriangleAlert } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import type { Receipt, Reply } from '@/api/types';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { Dialog, Opener } from '@/components/Dialog';
import { Line, Section, Table } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Loaded, Notice } from '@/components/States';
import { useNavigation, type Place } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { sentence, shorten } from '@/lib/text';
import { moment } from '@/lib/time';
import { RecallDialog } from '@/parts/items/RecallDialog';
import { Verdict } from '@/parts/shares/Verdict';

type Exposed = Reply<'/v1/keys/exposure'>['entries'][number];

/** Keys, ours or a peer's, that a recovery declared compromised. Absent while there are none. */
export function Compromises() {
  const compromises = useGet('/v1/keys/compromises').data?.compromises ?? [];
  const { decides } = useShip();
  const unseen = useGet('/v1/overview').data?.peer_compromises ?? [];
  const markSeen = useAction((api, key_id: string) => ok(api.POST('/v1/keys/compromises/seen', { body: { key_id } })), {
    toastErrors: true,
  });
  if (!compromises.length) return null;
  return (
    <Section title="Compromised keys">
      <ul className="card rows">
        {compromises.map(({ key_id, peer_name, after_time, declared_at }) => (
          <Line
            key={key_id}
            icon={TriangleAlert}
            tone="bad"
            title={`${peer_name ? `${peer_name}’s` : 'Our'} ${shorten(key_id)} cannot be trusted after ${moment(after_time)}`}
            note={`Declared ${moment(declared_at)}`}
          >
            {decides && unseen.some((compromise) => compromise.key_id === key_id) && (
              <Button compact busy={markSeen.isPending} onClick={() => markSeen.mutate(key_id)}>
                Mark as seen
              </Button>
            )}
            <Opener compact dialog={(close) => <Exposure keyId={key_id} onClose={close} />}>
              What it signed
            </Opener>
            {peer_name && (
              <CaptainOnly>
                <Opener
                  compact
                  dialog={(close) => <RecallDialog what="this key" source={{ key_id }} onClose={close} />}
                >
                  Recall…
                </Opener>
              </CaptainOnly>
            )}
          </Line>
        ))}
      </ul>
    </Section>
  );
}

function placeOf({ kind, id, status }: Exposed): Place {
  if (kind === 'share_sent') return { screen: 'knowledge', tab: 'outbox', id };
  if (kind === 'share_received') return { screen: 'inbox', tab: status ?? undefined, id };
  if (kind === 'run') return { screen: 'access', tab: 'objects' };
  return { screen: kind === 'ledger' ? 'ledger' : 'receipts', id };
}

const KINDS: Record<string, string | undefined> = {
  ledger: 'Ledger block',
  receipt: 'Incoming receipt',
  departure: 'Outgoing receipt',
};

function Outcome({ entry: { kind, status } }: { entry: Exposed }) {
  if (!status) return null;
  if (kind === 'run') return <Plain>{status}</Plain>;
  return kind === 'departure' ? (
    <Verdict decision={status as Receipt['decision']} direction="out" />
  ) : (
    <Status value={status} />
  );
}

function Exposure({ keyId, onClose }: { keyId: string; onClose: () => void }) {
  const { go } = useNavigation();
  const list = useList('/v1/keys/exposure', (page) => page.entries, { query: { key_id: keyId } });
  return (
    <Dialog wide title={`Signed by ${shorten(keyId)} after it was compromised`} onClose={onClose}>
      <Loaded from={list}>
        {(entries) =>
          entries.length ? (
            <Table
              rows={entries}
              columns={{
                When: (entry) => moment(entry.time),
                What: (entry) => KINDS[entry.kind] ?? sentence(entry.kind),
                Outcome: (entry) => <Outcome entry={entry} />,
                Record: (entry) => <Id value={entry.id} onOpen={() => go(placeOf(entry))} />,
              }}
            />
          ) : (
            <Notice tone="good">This ship holds nothing that the key signed after that point.</Notice>
          )
        }
      </Loaded>
      {list.more && <Button onClick={list.more}>Show more</Button>}
    </Dialog>
  );
}
