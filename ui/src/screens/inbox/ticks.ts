// The items ticked "Leave out". They belong to a group of twins, whose items match by position but not by id.
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { use, useEffect, useEffectEvent } from 'react';
import { getOptions, ShipId } from '@/api/hooks';
import type { InboxRow } from '@/api/types';
import { useKept } from '@/components/useKept';
import { useResumed } from './decide';
import { outlineOptions } from './outline';

interface Group {
  /** The shares known to be in it. A decided share is nobody's twin any more, so the ship cannot be asked later. */
  members: string[];
  /** The share whose ids `ticked` holds. */
  source: string;
  ticked: string[];
}

const NO_GROUPS: Group[] = [];

const meets = (shares: string[]) => (group: Group) => group.members.some((member) => shares.includes(member));

/** After a restart, the ticks are known only from the decisions that were not sent. */
function useGroups() {
  const ship = use(ShipId);
  const [kept, setKept] = useKept('items left out', NO_GROUPS);
  const resumed = useResumed()
    .filter((order) => order.ship.id === ship)
    .flatMap(({ left }) => left)
    .flatMap(({ id, except }) => (except ? [{ members: [id], source: id, ticked: except }] : []));
  return [[...kept, ...resumed], setKept] as const;
}

/** Gives a group's ticks in the ids of one of its shares. */
function useTranslate() {
  const ship = use(ShipId);
  const queries = useQueryClient();
  return async ({ source, ticked }: Group, id: string) => {
    if (source === id || !ticked.length) return ticked;
    const outline = (share: string) => queries.query(outlineOptions(ship, share));
    const [from, to] = await Promise.all([outline(source), outline(id)]);
    const named = new Set(ticked);
    return to.filter((_, at) => named.has(from[at]?.id ?? '')).map((item) => item.id);
  };
}

/** The ticks of an open share. `ticked` is absent until they are known, as `twins` is. */
export function useTicks({ share_id: id, status, twin_count }: InboxRow, twins: string[] | undefined) {
  const [groups, setKept] = useGroups();
  const translate = useTranslate();
  const shares = [id, ...(twins ?? [])];
  const group = status === 'pending' ? groups.find(meets(shares)) : undefined;
  const isForeign = group !== undefined && group.source !== id;
  const translated = useQuery({
    queryKey: [use(ShipId), 'ticks', id, group?.source, group?.ticked],
    queryFn: () => (group ? translate(group, id) : []),
    enabled: isForeign,
    staleTime: 'static',
    gcTime: 0,
  });

  function keep(source: string, ticked: string[]) {
    setKept((old) => {
      const joined = old.filter(meets(shares));
      const members = [...new Set([...shares, ...joined.flatMap((one) => one.members)])];
      return [...old.filter((one) => !joined.includes(one)), { members, source, ticked }];
    });
  }
  const enrol = useEffectEvent(() => group && keep(group.source, group.ticked));
  const known = group && shares.join();
  useEffect(() => enrol(), [known]);

  const mayHaveGroup = status === 'pending' && !twins && twin_count > 0 && groups.length > 0;
  const own = group?.ticked ?? (mayHaveGroup ? undefined : []);
  return {
    ticked: isForeign ? translated.data : own,
    error: translated.error,
    setTicked: (ids: string[]) => keep(id, ids),
  };
}

/** The ticks of each share of a batch, by its id. `ticked` is absent until all are known. */
export function useBatchTicks(shares: InboxRow[]) {
  const ship = use(ShipId);
  const [groups] = useGroups();
  const translate = useTranslate();
  const isAnyTicked = groups.some(({ ticked }) => ticked.length > 0);

  async function find() {
    const ticked: Record<string, string[]> = {};
    // One answer serves all the twins that it lists.
    const twinsOf = new Map<string, string[]>();
    for (const { share_id: id, twin_count } of shares) {
      if (twin_count > 0 && !twinsOf.has(id) && !groups.some(meets([id]))) {
        const { twins } = await getOptions(ship, '/v1/federation/inbox/{id}/similar', { path: { id } }).queryFn();
        const alike = [id, ...twins.map((twin) => twin.share_id)];
        for (const one of alike) twinsOf.set(one, alike);
      }
      const group = groups.find(meets(twinsOf.get(id) ?? [id]));
      if (group) ticked[id] = await translate(group, id);
    }
    return ticked;
  }
  const { data, error } = useQuery({
    queryKey: [ship, 'batch ticks', shares.map((share) => share.share_id), groups],
    queryFn: find,
    enabled: isAnyTicked,
    staleTime: 'static',
    gcTime: 0,
  });
  return { ticked: isAnyTicked ? data : {}, error };
}
