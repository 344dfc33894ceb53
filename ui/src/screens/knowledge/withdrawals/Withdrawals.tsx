import { Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import type { Query, Withdrawal } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Select } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, NoMatch } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useFilters } from '@/context/useFilters';
import { count, optional } from '@/lib/text';
import { quotedReason, withdrawalSentence } from '@/parts/withdrawals/wording';
import { EraseSubject } from './EraseSubject';
import { WithdrawalDetail } from './WithdrawalDetail';

const NO_FILTER = { status: '' };
const STATUSES = [
  { value: '', label: 'All withdrawals' },
  { value: 'awaits_us', label: 'Requests to erase that wait for us' },
  { value: 'waiting', label: 'Not yet confirmed by every ship' },
];

export function Withdrawals({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const filters = useFilters('withdrawal filters', NO_FILTER);
  const status = optional(filters.values.status) as Query<'/v1/withdrawals'>['status'];
  const list = useList('/v1/withdrawals', (page) => page.withdrawals, { query: { status } });
  const selection = useSelection(list, (withdrawal) => withdrawal.withdrawal_id ?? '');
  return (
    <Split
      title="Knowledge"
      actions={
        <CaptainOnly>
          <Button aria-haspopup="dialog" onClick={() => dialog.open('erase')}>
            Erase a subject…
          </Button>
        </CaptainOnly>
      }
      tools={
        <>
          {tabs}
          <div className="row">
            <Select bare label="Status" options={STATUSES} {...filters.bind('status')} />
          </div>
        </>
      }
      detail={selection.selected && <WithdrawalDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Withdrawals"
        rowHeight={88}
        {...selection}
        empty={
          status ? (
            <NoMatch noun="withdrawal" onClear={() => filters.set(NO_FILTER)} />
          ) : (
            <Empty
              icon={Undo2}
              title="Nothing was withdrawn yet"
              text="Each retraction, correction, recall and erasure is listed here, with the ships that have confirmed it."
            />
          )
        }
      >
        {(withdrawal) => <Row withdrawal={withdrawal} />}
      </VirtualList>
      {dialog.name === 'erase' && <EraseSubject onClose={dialog.close} />}
    </Split>
  );
}

function Row({ withdrawal }: { withdrawal: Withdrawal }) {
  return (
    <>
      <div className="row">
        <strong className="grow clip">
          <Plain>{withdrawalSentence(withdrawal)}</Plain>
        </strong>
        {withdrawal.time && <Ago time={withdrawal.time} />}
      </div>
      <div className="clip">
        <Plain>{withdrawal.preview || quotedReason(withdrawal) || 'No text to show'}</Plain>
      </div>
      <div className="row">
        <Progress withdrawal={withdrawal} />
        <Badge>{count(withdrawal.item_count, 'item')}</Badge>
      </div>
    </>
  );
}

function Progress({ withdrawal: { request, deliveries } }: { withdrawal: Withdrawal }) {
  if (request === 'asked') return <Badge tone="warn">Waits for our captain</Badge>;
  if (!deliveries.length) return request && <Badge>{request === 'kept' ? 'Text kept' : 'Text erased'}</Badge>;
  const confirmed = deliveries.filter(({ status }) => status === 'confirmed').length;
  return (
    <Badge tone={confirmed === deliveries.length ? 'good' : 'warn'}>
      {`${confirmed} of ${count(deliveries.length, 'ship')} confirmed`}
    </Badge>
  );
}
