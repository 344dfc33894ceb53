import { Fragment } from 'react';
import { useGet } from '@/api/hooks';
import type { Delivery, Item, Withdrawn } from '@/api/types';
import { Line, Section } from '@/components/Layout';
import { DeliveryLines } from '@/parts/withdrawals/Deliveries';
import { WithdrawalId } from '@/parts/withdrawals/Marks';
import { causeIcon, whenAndWhy, withdrawalSentence } from '@/parts/withdrawals/wording';

type Known = Withdrawn & { deliveries?: Delivery[] };

/** All that has withdrawn an item, newest first. The item itself names only the newest. */
export function useWithdrawalsOf({ id, status, withdrawal }: Item): Known[] | undefined {
  const enabled = status !== 'active';
  const listed = useGet('/v1/withdrawals', { query: { item: id } }, { enabled }).data?.withdrawals;
  if (!enabled) return [];
  if (!listed || !withdrawal) return listed;
  // One from an older storage format has no record to list.
  return listed.some(({ withdrawal_id }) => withdrawal_id === withdrawal.withdrawal_id)
    ? listed
    : [withdrawal, ...listed];
}

export function ItemWithdrawals({ withdrawals }: { withdrawals: Known[] }) {
  return (
    <Section title="Why it no longer stands">
      <ul className="card rows">
        {withdrawals.map((withdrawal) => (
          <Fragment key={withdrawal.withdrawal_id ?? withdrawal.cause}>
            <Line
              icon={causeIcon(withdrawal)}
              tone="bad"
              title={withdrawalSentence(withdrawal)}
              note={whenAndWhy(withdrawal)}
            >
              <WithdrawalId id={withdrawal.withdrawal_id} />
            </Line>
            <DeliveryLines deliveries={withdrawal.deliveries ?? []} />
          </Fragment>
        ))}
      </ul>
    </Section>
  );
}
