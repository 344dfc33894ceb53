import { Download, ListFilter, ReceiptText } from 'lucide-react';
import type { ReactNode } from 'react';
import { useExport, useGet, useList } from '@/api/hooks';
import { useNavigation, useSelection } from '@/app/context';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Histogram } from '@/components/Histogram';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { sentence } from '@/lib/text';
import { clock, dayName } from '@/lib/time';
import { decider } from '@/screens/inbox/wording';
import { useReceiptFilters } from './Filters';
import { Frame } from './Frame';
import { ReceiptDetail } from './ReceiptDetail';

export function Decisions({ tabs }: { tabs: ReactNode }) {
  const { go } = useNavigation();
  const filters = useReceiptFilters();
  const { query } = filters;
  const list = useList('/v1/federation/receipts', (page) => page.receipts, { query });
  const selection = useSelection(list, (receipt) => receipt.receipt_id);
  const histogram = useGet('/v1/federation/receipts/histogram', {
    query: { ...query, since: undefined, until: undefined },
  });
  const csv = useExport('receipts.csv', (api) => api.GET('/v1/federation/receipts.csv', { params: { query } }));

  return (
    <Frame
      tabs={tabs}
      actions={
        <Button icon={Download} busy={csv.isPending} onClick={() => csv.mutate()}>
          CSV
        </Button>
      }
      tools={
        <>
          <Histogram days={histogram.data?.days ?? []} least={30} range={filters.range} onRange={filters.setRange} />
          {filters.fields}
        </>
      }
      detail={selection.selected && <ReceiptDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Receipts"
        rowHeight={62}
        {...selection}
        heading={(receipt) => sentence(dayName(receipt.timestamp))}
        empty={
          filters.active ? (
            <Empty icon={ListFilter} title="No receipt matches">
              <Button onClick={filters.clear}>Clear the filters</Button>
            </Empty>
          ) : (
            <Empty
              icon={ReceiptText}
              title="No decisions yet"
              text="Every decision on a share leaves a signed receipt here."
            >
              <Button onClick={() => go({ screen: 'inbox' })}>Open the inbox</Button>
            </Empty>
          )
        }
      >
        {(receipt) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>
                  {receipt.peer_id.includes('@') ? receipt.peer_id : `${receipt.peer_id}@${receipt.peer_name}`}
                </Plain>
              </strong>
              <Status value={receipt.decision} />
            </div>
            <div className="row small">
              <span className="grow clip">
                By <Plain>{decider(receipt)}</Plain>
              </span>
              <span className="fixed">{clock(receipt.timestamp)}</span>
            </div>
          </>
        )}
      </VirtualList>
    </Frame>
  );
}
