import { useGet } from '@/api/hooks';
import type { Reply, Withdrawal } from '@/api/types';
import { Confirm } from '@/components/Confirm';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Facts, Line, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { count, dotted, sentence } from '@/lib/text';
import { moment } from '@/lib/time';
import { Affected } from '@/parts/items/Affected';
import { Deliveries } from '@/parts/withdrawals/Deliveries';
import { withdrawalSentence } from '@/parts/withdrawals/wording';
import { ItemLine } from '../ItemLine';

type Whole = Reply<'/v1/withdrawals/{id}'>;

const REQUESTS: Record<NonNullable<Withdrawal['request']>, [title: string, text: string]> = {
  asked: ['A captain decides on the text', 'The items are withdrawn already. The ship that asks gets a signed answer.'],
  kept: ['We kept the text', 'The items stay withdrawn. A captain can still erase them.'],
  erased: ['We erased the text', 'The ship that asked is sent our signed answer.'],
};

export function WithdrawalDetail({ id }: { id: string }) {
  const { captain } = useShip();
  return (
    <Loaded from={useGet('/v1/withdrawals/{id}', { path: { id } })}>
      {(withdrawal) => {
        const { request, items, item_count, in_shares, shares, other_copies, other_copy_count } = withdrawal;
        return (
          <Detail
            title={withdrawalSentence(withdrawal)}
            lead={dotted(withdrawal.time && moment(withdrawal.time))}
            actions={
              <>
                <Id value={id} />
                <RawJson title="Withdrawal" value={withdrawal} />
              </>
            }
            footer={captain && request && request !== 'erased' && <Answer id={id} withdrawal={withdrawal} />}
          >
            {request && (
              <Notice tone={request === 'asked' ? 'warn' : undefined} title={REQUESTS[request][0]}>
                {REQUESTS[request][1]}
              </Notice>
            )}
            <Facts
              of={{
                Reason: withdrawal.reason ?? 'None on record',
                Withdrew: count(item_count, 'item'),
                'In received shares': in_shares > 0 && `${count(in_shares, 'item')}, accepted or not`,
                'Shares that hold the text':
                  shares.length > 0 &&
                  shares.map((share) => (
                    <div key={share}>
                      <Id value={share} />
                    </div>
                  )),
              }}
            />
            <Deliveries deliveries={withdrawal.deliveries} />
            {items.length > 0 && (
              <Section title="Its items on this ship">
                <ul className="card rows">
                  {items.map((item) => (
                    <ItemLine key={item.id} item={item} note={`${sentence(item.kind)} of ${item.agent}`} />
                  ))}
                  {item_count > items.length && <Line title={`And ${count(item_count - items.length, 'more item')}`} />}
                </ul>
              </Section>
            )}
            {other_copy_count > 0 && (
              <Affected
                title="Copies that came another way, which erasing takes too"
                items={other_copies}
                total={other_copy_count}
              />
            )}
          </Detail>
        );
      }}
    </Loaded>
  );
}

function Answer({ id, withdrawal: { from, request, other_copy_count } }: { id: string; withdrawal: Whole }) {
  const params = { path: { id } };
  const asker = from ?? 'The ship that asks';
  const others =
    other_copy_count > 0 ? ` So does that of ${count(other_copy_count, 'other item')} that came another way.` : '';
  return (
    <>
      {request === 'asked' && (
        <Confirm
          harmless
          compact={false}
          verb="Keep"
          title="Keep the text?"
          effect={`${asker} is sent our signed answer that we keep it. The items stay withdrawn, and you can still erase them later.`}
          call={(api) => api.POST('/v1/withdrawals/{id}/keep', { params })}
        />
      )}
      <Confirm
        erases
        compact={false}
        verb="Erase"
        title="Erase the text?"
        effect={`The text of these items leaves this ship for good, also from the shares that brought them.${others} ${asker} is sent our signed answer.`}
        call={(api) => api.POST('/v1/withdrawals/{id}/erase', { params })}
      />
    </>
  );
}
