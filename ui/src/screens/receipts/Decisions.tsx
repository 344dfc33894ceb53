import { Download, FileCheck, ListFilter, ReceiptText } from 'lucide-react';
import type { ReactNode } from 'react';
import { useGet, useList } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Histogram } from '@/components/Histogram';
import { Empty, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { sentence } from '@/lib/text';
import { dayName, ZONE } from '@/lib/time';
import { VerifyDialog } from '@/parts/audit/VerifyDialog';
import { ExportDialog } from './ExportDialog';
import { useReceiptFilters } from './Filters';
import { Frame } from './Frame';
import { ReceiptDetail } from './ReceiptDetail';
import { ReceiptRow } from './ReceiptRow';

export function Decisions({ tabs }: { tabs: ReactNode }) {
  const { go } = useNavigation();
  const filters = useReceiptFilters();
  const { query } = filters;
  const list = useList('/v1/federation/receipts', (page) => page.receipts, { query });
  const selection = useSelection(list, (receipt) => receipt.receipt_id);
  const histogram = useGet('/v1/federation/receipts/histogram', { query: { ...filters.timeless, zone: ZONE } });
  const anomalies = useGet('/v1/audit/anomalies').data?.anomalies ?? [];
  const dialog = useDialog();

  return (
    <Frame
      tabs={tabs}
      actions={
        <>
          <Button icon={FileCheck} onClick={() => dialog.open('verify')}>
            Verify a file
          </Button>
          <Opener
            icon={Download}
            blocked={filters.fault}
            dialog={(close) => <ExportDialog query={query} onClose={close} />}
          >
            Export
          </Opener>
        </>
      }
      tools={
        <>
          <Histogram
            days={histogram.data?.days ?? []}
            least={30}
            words={filters.words}
            range={filters.range}
            onRange={filters.setRange}
          />
          {filters.fields}
          {anomalies.length > 0 && <Notice tone="warn">{anomalies.map(({ message }) => message).join(' ')}</Notice>}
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
              text="Every decision on a share, in or out, leaves a signed receipt here."
            >
              <Button onClick={() => go({ screen: 'inbox' })}>Open the inbox</Button>
            </Empty>
          )
        }
      >
        {(receipt) => <ReceiptRow receipt={receipt} />}
      </VirtualList>
      {dialog.name === 'verify' && <VerifyDialog onClose={dialog.close} />}
    </Frame>
  );
}
