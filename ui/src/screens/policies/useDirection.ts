import { useLayoutEffect } from 'react';
import { useGet } from '@/api/hooks';
import type { Direction } from '@/api/types';
import { useNavigation } from '@/context/navigation';

/** The direction that is shown. It follows the open policy, since a link names a policy and not its direction. */
export function useDirection() {
  const { place, move } = useNavigation();
  const direction: Direction = place.tab === 'out' ? 'out' : 'in';
  const newest = { path: { id: place.id ?? '' }, query: { limit: 1 } };
  const history = useGet('/v1/federation/policies/{id}/versions', newest, { enabled: place.id !== undefined });
  const opened = history.data?.versions[0]?.direction;
  useLayoutEffect(() => {
    if (opened && opened !== direction) move({ tab: opened });
  });
  return [direction, (tab: Direction) => move({ tab, id: undefined })] as const;
}
