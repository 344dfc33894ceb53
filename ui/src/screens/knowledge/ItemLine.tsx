import type { ReactNode } from 'react';
import type { Item } from '@/api/types';
import { Id } from '@/components/Copy';
import { Line } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { headline } from '@/parts/items/headline';
import { itemPlace } from '@/parts/items/itemPlace';
import { ItemState } from '@/parts/withdrawals/Marks';

/** An item that another record names. */
export function ItemLine({ item, note }: { item: Item; note: ReactNode }) {
  const { go } = useNavigation();
  return (
    <Line title={headline(item)} note={note}>
      <ItemState item={item} />
      <span className="fixed">
        <Id value={item.id} onOpen={() => go(itemPlace(item.id))} />
      </span>
    </Line>
  );
}
