import { useState } from 'react';
import { useGet } from '@/api/hooks';
import type { InboxShare } from '@/api/types';
import { Section } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { count, listed } from '@/lib/text';
import { FIRST_ITEMS, ItemRows } from '@/parts/items/Reasoning';
import type { Plan } from './usePlan';

/** So many ids fit in a query. */
const MOST_IDS = 5 * FIRST_ITEMS;

function Listed({ id, ids }: { id: string; ids: string[] }) {
  const [limit, setLimit] = useState(FIRST_ITEMS);
  const query = { ids: ids.slice(0, limit).join(',') };
  const found = useGet('/v1/federation/inbox/{id}', { path: { id }, query }, { keepShown: true });
  const onAll = limit < MOST_IDS ? () => setLimit(MOST_IDS) : undefined;
  return (
    <Loaded from={found}>{({ items }) => <ItemRows items={items} total={ids.length} onAll={onAll} claimed />}</Loaded>
  );
}

/** What those who accepted a share left out, or the first of its two approvers. */
export function LeftOutEarlier({ share: { share_id, left_out, approved_by, status } }: { share: InboxShare }) {
  if (!left_out.length) return null;
  const by = status === 'pending' ? ` by ${listed(approved_by)}, who approved first` : '';
  return (
    <Section title={`${count(left_out.length, 'item')} left out${by}`}>
      <Listed id={share_id} ids={left_out} />
    </Section>
  );
}

/** What would stay out with the items that the person has ticked. */
export function Falling({ share, plan }: { share: InboxShare; plan: Plan }) {
  const known = new Set([...share.left_out, ...plan.named]);
  const falling = [...plan.out].filter((item) => !known.has(item));
  if (!falling.length) return null;
  return (
    <Section title={`${count(falling.length, 'more item falls', 'more items fall')} with what you leave out`}>
      <div className="stack tight">
        <p className="small">Each rests on an item that stays out, or is support that nothing else needs.</p>
        <Listed id={share.share_id} ids={falling} />
      </div>
    </Section>
  );
}
