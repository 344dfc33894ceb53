import { Ban, Check, Clock, Send, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useGet, useList } from '@/api/hooks';
import type { OutboxRow } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge, Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Section, Split, Step } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, Loaded } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useNavigation, useSelection } from '@/context/navigation';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { FIRST_ITEMS, Reasoning } from '@/parts/items/Reasoning';
import { contents, previewOf } from '@/parts/shares/wording';

export function Outbox({ tabs }: { tabs: ReactNode }) {
  const { go } = useNavigation();
  const selection = useSelection(
    useList('/v1/federation/outbox', (page) => page.shares),
    (share) => share.share_id,
  );
  return (
    <Split
      title="Knowledge"
      tools={tabs}
      detail={selection.selected && <SentShare key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Sent shares"
        rowHeight={88}
        {...selection}
        empty={
          <Empty
            icon={Send}
            title="Nothing was shared yet"
            text="Each share that your agents send is listed here with its fate."
          >
            <Button onClick={() => go({ screen: 'knowledge' })}>Browse beliefs</Button>
          </Empty>
        }
      >
        {(share) => (
          <>
            <div className="row">
              <strong className="grow clip">
                To <Plain>{share.recipient_id}</Plain>
              </strong>
              <Ago time={share.sent_at} />
            </div>
            <div className="clip">
              <Plain>{previewOf(share)}</Plain>
            </div>
            <div className="row">
              <Status value={share.status} />
              <Badge>{contents(share.payload_summary)}</Badge>
            </div>
          </>
        )}
      </VirtualList>
    </Split>
  );
}

function SentShare({ id }: { id: string }) {
  const [limit, setLimit] = useState<number | undefined>(FIRST_ITEMS);
  return (
    <Loaded from={useGet('/v1/federation/outbox/{id}', { path: { id }, query: { limit } }, { keepShown: true })}>
      {(share) => (
        <Detail
          title={`${contents(share.payload_summary)} to ${share.recipient_id}`}
          lead={`From ${share.sender_id}`}
          actions={
            <>
              <Id value={id} />
              <RawJson title="Sent share" value={share} />
            </>
          }
        >
          <Section title="Its fate">
            <Outcome share={share} />
          </Section>
          <Section title="What left the ship">
            <Reasoning
              items={share.items}
              total={share.item_count}
              chosen={share.payload_summary}
              onAll={() => setLimit(undefined)}
            />
          </Section>
        </Detail>
      )}
    </Loaded>
  );
}

const FATES = {
  queued: { icon: Clock, title: 'Not delivered yet' },
  pending: { icon: Clock, tone: 'warn', title: 'Delivered, and waiting for review there' },
  accepted: { icon: Check, tone: 'good', title: 'Accepted by the recipient’s ship' },
  rejected: { icon: X, tone: 'bad', title: 'Rejected by the recipient’s ship' },
  cancelled: { icon: Ban, title: 'Cancelled by this ship' },
} as const satisfies Record<OutboxRow['status'], object>;

function Outcome({ share: { status, sent_at, decided_at, reason } }: { share: OutboxRow }) {
  const note =
    status === 'queued'
      ? 'The ship keeps trying, also after a restart, until the peer confirms it.'
      : dotted(decided_at && moment(decided_at), ...(reason?.split('\n').map((line) => `“${line}”`) ?? []));
  return (
    <ol className="steps card padded">
      <Step icon={Send} title="Signed and put in the outbox" note={moment(sent_at)} />
      <Step {...FATES[status]} note={note} />
    </ol>
  );
}
