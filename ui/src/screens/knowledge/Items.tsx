import { BookOpen, Download, Plus, Send, Ship, Upload } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useAllAgents } from '@/api/all';
import { useList } from '@/api/hooks';
import type { Item } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, NoMatch } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useSelection } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { dotted } from '@/lib/text';
import { claimedDate } from '@/lib/time';
import { ItemState } from '@/parts/withdrawals/Marks';
import { ExportDialog } from './files/ExportDialog';
import { ImportDialog } from './files/ImportDialog';
import { Found } from './Found';
import { ItemDetail } from './ItemDetail';
import { ItemFilters, useItemFilters } from './ItemFilters';
import { RecordDialog } from './RecordDialog';
import { ShareDialog } from './ShareDialog';

export function Items({ kind, tabs }: { kind: 'belief' | 'event'; tabs: ReactNode }) {
  const { captain } = useShip();
  const dialog = useDialog();
  const { form, query, narrows, clear } = useItemFilters(kind);
  const list = useList(`/v1/${kind}s`, (page) => ('beliefs' in page ? page.beliefs : page.events), { query });
  const selection = useSelection(list, (item) => item.id);
  const isFound = list.data?.some((item) => item.excerpt);
  const agents = useAllAgents().data ?? [];
  // Whole items are kept, so that marks outlast a change of search.
  const [marked, setMarked] = useState<Item[]>([]);
  function toggle(id: string) {
    const others = marked.filter((item) => item.id !== id);
    setMarked(
      others.length < marked.length ? others : [...marked, ...(list.data ?? []).filter((item) => item.id === id)],
    );
  }
  const record = (
    <CaptainOnly>
      <Button
        icon={Plus}
        blocked={!agents.length && 'Add an agent first: each item belongs to one'}
        onClick={() => dialog.open('record')}
      >
        Record
      </Button>
    </CaptainOnly>
  );

  return (
    <Split
      title="Knowledge"
      actions={
        <>
          <CaptainOnly>
            <Button look="quiet" icon={Upload} label="Import a file" onClick={() => dialog.open('import')} />
          </CaptainOnly>
          {record}
        </>
      }
      tools={
        <>
          {tabs}
          <ItemFilters kind={kind} form={form}>
            <Button icon={Download} label="Export to a file" onClick={() => dialog.open('export')} />
          </ItemFilters>
        </>
      }
      footer={
        marked.length > 0 && (
          <>
            <Button onClick={() => setMarked([])}>Clear marks</Button>
            <Opener
              look="primary"
              icon={Send}
              blocked={new Set(marked.map((item) => item.agent)).size > 1 && 'A share holds the items of one agent'}
              dialog={(close) => <ShareDialog items={marked} onClose={close} />}
            >
              Share {marked.length}
            </Opener>
          </>
        )
      }
      detail={selection.selected && <ItemDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label={`${kind}s`}
        rowHeight={isFound ? 84 : 64}
        {...selection}
        marks={captain ? { keys: marked.map((item) => item.id), toggle } : undefined}
        empty={
          narrows ? (
            <NoMatch noun={kind} onClear={clear} />
          ) : (
            <Empty
              icon={BookOpen}
              title={`No ${kind}s yet`}
              text="Agents record them through the API, and accepted shares add more."
            >
              {record}
            </Empty>
          )
        }
      >
        {(item) => (
          <>
            <div className={isFound ? 'excerpt' : 'clip'}>
              <Found item={item} />
            </div>
            <div className="row">
              <ItemState item={item} />
              {item.foreign_origin && <Badge icon={Ship}>{item.foreign_origin.source_ship_name}</Badge>}
              <span className="small grow clip">
                <Plain>{dotted(item.agent, item.confidence?.toFixed(2))}</Plain>
              </span>
              {item.original_date ? (
                <span className="small fixed">{claimedDate(item.original_date)}</span>
              ) : (
                <Ago time={item.created_at} />
              )}
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'import' && <ImportDialog onClose={dialog.close} />}
      {dialog.name === 'export' && <ExportDialog onClose={dialog.close} />}
      {dialog.name === 'record' && <RecordDialog kind={kind} onClose={dialog.close} />}
    </Split>
  );
}
