import { useState } from 'react';
import { useGet } from '@/api/hooks';
import { FIRST_ITEMS } from '@/parts/items/Reasoning';

/** One of our shares with its first items, or with all of them after `onAll`. */
export function useSentShare(id: string) {
  const [limit, setLimit] = useState<number | undefined>(FIRST_ITEMS);
  const query = useGet('/v1/federation/outbox/{id}', { path: { id }, query: { limit } }, { keepShown: true });
  return { query, limit, onAll: () => setLimit(undefined) };
}
