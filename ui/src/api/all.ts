// Whole lists, for pickers and for anything else that must not stop at a page.
import { useQuery } from '@tanstack/react-query';
import { use } from 'react';
import { getOptions, ShipId } from './hooks';
import type { GetParams, GetPath, Query, Reply } from './types';

const LARGEST_PAGE = 1000;

function useAll<P extends GetPath, T>(path: P, rows: (page: Reply<P>) => T[], query?: Query<P>) {
  const ship = use(ShipId);
  async function everyRow() {
    const all: T[] = [];
    let cursor: string | null | undefined;
    do {
      const params = { query: { ...query, limit: LARGEST_PAGE, cursor } } as GetParams<P>;
      const page = await getOptions(ship, path, params).queryFn();
      all.push(...rows(page));
      cursor = (page as { next?: string | null }).next;
    } while (cursor);
    return all;
  }
  return useQuery({ queryKey: [ship, path, query, 'all'], queryFn: everyRow });
}

export const useAllPeers = () => useAll('/v1/peers', (page) => page.peers);
export const useAllAgents = () => useAll('/v1/agents', (page) => page.agents);
export const useAllPolicies = (direction: Query<'/v1/federation/policies'>['direction'] = 'in') =>
  useAll('/v1/federation/policies', (page) => page.policies, { direction });
export const useAllObjects = () => useAll('/v1/objects', (page) => page.objects);
export const useAllRecipients = (peer?: string) => useAll('/v1/recipients', (page) => page.recipients, { peer });
export const useAllTeams = () => useAll('/v1/workspaces', (page) => page.workspaces);
export const useAllWitnesses = () => useAll('/v1/witnesses', (page) => page.witnesses);
