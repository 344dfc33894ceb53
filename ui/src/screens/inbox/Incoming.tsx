import { CheckCheck, Inbox as InboxIcon, ListFilter, Scale } from 'lucide-react';
import type { ReactNode } from 'react';
import { useGet } from '@/api/hooks';
import type { InboxRow } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge, Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Segments } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { count, withCount } from '@/lib/text';
import { Flags } from '@/parts/findings/Flags';
import { contents, previewOf, statusWord } from '@/parts/shares/wording';
import { RowMark } from '@/parts/withdrawals/Marks';
import { Batch } from './Batch';
import { InboxFilters, useInboxFilters } from './InboxFilters';
import { RunPolicies } from './RunPolicies';
import { ShareDetail } from './ShareDetail';
import { useQueue } from './useQueue';

type Tab = 'pending' | 'accepted' | 'rejected';

/** Our peers' shares. */
export function Incoming({ directions }: { directions: ReactNode }) {
  const { place, move, go } = useNavigation();
  const { decides } = useShip();
  const status = (place.tab ?? 'pending') as Tab;
  const filters = useInboxFilters();
  const { filtering } = filters.values;
  const queue = useQueue({ status, ...filters.query });
  const { selection, marks } = queue;
  const { pending_shares: pending = 0, held_shares: held = 0 } = useGet('/v1/overview').data ?? {};
  const deciding = decides && status === 'pending';

  return (
    <Split
      title="Inbox"
      actions={
        <>
          {deciding && (
            <Opener
              look="quiet"
              icon={Scale}
              label="Run the policies on all pending shares"
              blocked={queue.leaving.size ? 'Your own decisions are sent first' : !pending && 'No share is pending'}
              dialog={(close) => <RunPolicies pending={pending} onClose={close} />}
            />
          )}
          {deciding && (
            <Button
              look="quiet"
              icon={CheckCheck}
              label="Mark all matching shares"
              blocked={(!queue.rows.length || selection.list.outdated) && 'No share is listed'}
              busy={marks.markAll.isPending}
              onClick={() => marks.markAll.mutate()}
            />
          )}
          <Button
            look="quiet"
            icon={ListFilter}
            label="Filter"
            aria-pressed={filtering}
            onClick={() => filters.set({ filtering: !filtering })}
          />
        </>
      }
      tools={
        <>
          {directions}
          <Segments
            label="Status"
            value={status}
            onChange={(tab) => move({ tab, id: undefined })}
            options={[
              { value: 'pending', label: withCount('Pending', pending) },
              { value: 'accepted', label: 'Accepted' },
              { value: 'rejected', label: 'Rejected' },
            ]}
          />
          <InboxFilters filters={filters} />
        </>
      }
      footer={
        marks.shares.length > 0 && (
          <>
            <Button onClick={() => marks.set([])}>Clear marks</Button>
            <Button aria-pressed={queue.showsBatch} onClick={queue.showBatch}>
              Show {marks.shares.length.toLocaleString('en')} marked
            </Button>
          </>
        )
      }
      detail={
        queue.showsBatch ? (
          <Batch shares={marks.shares} deciding={queue.decidingBatch} onRead={selection.onSelect} />
        ) : place.id ? (
          <ShareDetail
            key={place.id}
            id={place.id}
            queued={status === 'pending'}
            leaving={queue.leaving}
            deciding={queue.decidingOne}
          />
        ) : (
          <Empty
            icon={InboxIcon}
            title="No share selected"
            text="Move with J and K, mark with X, accept with A and reject with R."
          />
        )
      }
    >
      <VirtualList
        label="Shares"
        rowHeight={88}
        {...selection}
        marks={deciding ? { keys: marks.shares.map((share) => share.share_id), toggle: marks.toggle } : undefined}
        empty={
          filters.isNarrowed ? (
            <Empty icon={ListFilter} title="No share matches">
              <Button onClick={filters.clear}>Clear the filter</Button>
            </Empty>
          ) : (
            <Empty
              icon={InboxIcon}
              title={status === 'pending' ? 'Nothing waits for review' : `No ${status} shares`}
              text="Shares from your peers’ agents arrive here."
            >
              {held > 0 ? (
                <Button onClick={() => move({ tab: 'outgoing', id: undefined })}>
                  Show {count(held, 'outgoing share')}
                </Button>
              ) : filters.peers.length > 1 ? (
                <Button onClick={() => go({ screen: 'receipts' })}>See past decisions</Button>
              ) : (
                <Button onClick={() => go({ screen: 'fleet' })}>Pair with a ship</Button>
              )}
            </Empty>
          )
        }
      >
        {(share) => <ShareRow share={share} />}
      </VirtualList>
    </Split>
  );
}

function ShareRow({ share }: { share: InboxRow }) {
  return (
    <>
      <div className="row">
        <span className="grow clip">
          <strong>
            <Plain>{share.sender_name}</Plain>
          </strong>{' '}
          @<Plain>{share.peer_name}</Plain>
        </span>
        {share.twin_count > 0 && <span className="small fixed">{share.twin_count + 1} alike ·</span>}
        <Ago time={share.received_at} />
      </div>
      <div className="clip">
        <Plain>{previewOf(share)}</Plain>
      </div>
      <div className="row">
        <Standing share={share} />
        {share.withdrawal ? <RowMark withdrawn={share.withdrawal} /> : <Badge>{contents(share.payload_summary)}</Badge>}
      </div>
    </>
  );
}

/** A row has room for one badge. A finding goes before the rule's cause, unless that says who must act. */
function Standing({ share }: { share: InboxRow }) {
  const { hold, finding_kinds, cannot_accept, approved_by } = share;
  if (!hold) return <Status value={share.status} word={statusWord(share)} />;
  if (finding_kinds.length && !cannot_accept && !approved_by.length) return <Flags kinds={finding_kinds} />;
  return <Badge tone="warn">{hold}</Badge>;
}
