import { Ban, ListFilter, Send } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useList } from '@/api/hooks';
import type { OutboxRow, SentShare } from '@/api/types';
import { Button } from '@/components/Button';
import { Select } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Empty, Loaded } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useNavigation, useSelection } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { useFilters } from '@/context/useFilters';
import { optional, sentence } from '@/lib/text';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';
import { FATES } from '@/parts/shares/fates';
import { SentDetail } from '@/parts/shares/SentDetail';
import { SentRow } from '@/parts/shares/SentRow';
import { StopDialog } from '@/parts/shares/StopDialog';
import { useSentShare } from '@/parts/shares/useSentShare';

const NO_FILTER = { status: '', peer: '' };
const STATUSES = [
  { value: '', label: 'Any status' },
  ...Object.keys(FATES).map((value) => ({ value, label: sentence(value) })),
];

export function Outbox({ tabs }: { tabs: ReactNode }) {
  const { go } = useNavigation();
  const filters = useFilters('outbox filters', NO_FILTER);
  const peers = usePeerOptions('Any peer');
  const { status, peer } = filters.values;
  const query = { status: optional(status) as OutboxRow['status'] | undefined, peer: optional(peer) };
  const selection = useSelection(
    useList('/v1/federation/outbox', (page) => page.shares, { query }),
    (share) => share.share_id,
  );
  return (
    <Split
      title="Knowledge"
      tools={
        <>
          {tabs}
          <div className="row">
            <Select bare label="Status" options={STATUSES} {...filters.bind('status')} />
            <Select bare label="Peer" options={peers} {...filters.bind('peer')} />
          </div>
        </>
      }
      detail={selection.selected && <Sent key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Sent shares"
        rowHeight={88}
        {...selection}
        empty={
          status || peer ? (
            <Empty icon={ListFilter} title="No share matches">
              <Button onClick={() => filters.set(NO_FILTER)}>Clear the filter</Button>
            </Empty>
          ) : (
            <Empty
              icon={Send}
              title="Nothing was shared yet"
              text="Each share that your agents send is listed here with its fate."
            >
              <Button onClick={() => go({ screen: 'knowledge' })}>Browse beliefs</Button>
            </Empty>
          )
        }
      >
        {(share) => <SentRow share={share} />}
      </VirtualList>
    </Split>
  );
}

function Sent({ id }: { id: string }) {
  const { go } = useNavigation();
  const { captain, decides } = useShip();
  const { query, onAll } = useSentShare(id);
  // The dialog outlasts its button, which goes when the share leaves.
  const [cancelling, setCancelling] = useState(false);

  function actions({ status, can_cancel }: SentShare) {
    const cancel = captain && (status === 'held' || status === 'queued') && (
      <Button
        icon={Ban}
        aria-haspopup="dialog"
        blocked={!can_cancel && 'The ship has tried to send it, so the peer may have it'}
        onClick={() => setCancelling(true)}
      >
        Cancel the share…
      </Button>
    );
    if (status !== 'held') return cancel;
    return (
      <>
        {cancel}
        <Button look="primary" onClick={() => go({ screen: 'inbox', tab: 'outgoing', id })}>
          {decides ? 'Review it' : 'Open in the inbox'}
        </Button>
      </>
    );
  }

  return (
    <Loaded from={query}>
      {(share) => (
        <>
          <SentDetail share={share} onAll={onAll} footer={actions(share)} />
          {cancelling && <StopDialog share={share} how="cancel" onClose={() => setCancelling(false)} />}
        </>
      )}
    </Loaded>
  );
}
