// All of a share's items without their text, for what must not stop at the page that is loaded.
import { useQuery } from '@tanstack/react-query';
import { use } from 'react';
import { getOptions, ShipId } from '@/api/hooks';
import type { InboxShare, SharedItem } from '@/api/types';

const brief = ({ id, withheld, finding_kinds }: SharedItem) => ({ id, withheld, isFlagged: finding_kinds.length > 0 });

/** In the share's order. It is read once, since a large share is costly and its ids never change. */
export function outlineOptions(ship: string | undefined, id: string) {
  const { queryFn } = getOptions(ship, '/v1/federation/inbox/{id}', { path: { id } });
  return {
    queryKey: [ship, 'outline', id],
    queryFn: async () => (await queryFn()).items.map(brief),
    staleTime: 'static',
    gcTime: 0,
  } as const;
}

/** A pending share's outline. The loaded items are kept fresh, so they count before what was read once. */
export function useOutline(share: InboxShare) {
  const isPartial = share.status === 'pending' && share.items.length < share.item_count;
  const whole = useQuery({ ...outlineOptions(use(ShipId), share.share_id), enabled: isPartial });
  const loaded = new Map(share.items.map((item) => [item.id, brief(item)]));
  if (!isPartial) return { items: [...loaded.values()], error: null };
  return { items: whole.data?.map((item) => loaded.get(item.id) ?? item), error: whole.error };
}
