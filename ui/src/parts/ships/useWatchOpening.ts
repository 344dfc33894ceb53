import { useQuery } from '@tanstack/react-query';
import { getOptions } from '@/api/hooks';

/** Keeps the console's list current while a call opens a ship, which has no stream of changes until it is open. */
export function useWatchOpening(opening: boolean) {
  useQuery({ ...getOptions(undefined, '/console/ships'), enabled: opening, refetchInterval: 200 });
}
