import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Split } from '@/components/Layout';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useNavigation, useSelection } from '@/context/navigation';
import { SentRow } from '@/parts/shares/SentRow';
import { HeldShare } from './HeldShare';

/** Our own agents' shares that wait for a person before they leave. */
export function Outgoing({ directions }: { directions: ReactNode }) {
  const { go } = useNavigation();
  const selection = useSelection(
    useList('/v1/federation/outbox', (page) => page.shares, { query: { status: 'held' } }),
    (share) => share.share_id,
  );
  const { selected } = selection;
  return (
    <Split
      title="Inbox"
      tools={directions}
      detail={
        selected ? (
          <HeldShare key={selected} id={selected} />
        ) : (
          <Empty
            icon={ShieldCheck}
            title="No share selected"
            text="Move with J and K, release with A and refuse with R."
          />
        )
      }
    >
      <VirtualList
        label="Held shares"
        rowHeight={88}
        {...selection}
        empty={
          <Empty
            icon={ShieldCheck}
            title="Nothing is held"
            text="A share of ours waits here when the scan finds something, its peer is on probation, or a rule says so."
          >
            <Button onClick={() => go({ screen: 'knowledge', tab: 'outbox' })}>Open the outbox</Button>
          </Empty>
        }
      >
        {(share) => <SentRow share={share} />}
      </VirtualList>
    </Split>
  );
}
