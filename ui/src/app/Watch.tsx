import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { hasCode } from '@/api/errors';
import { getOptions } from '@/api/hooks';
import { useLive } from '@/api/live';
import { notify } from '@/api/shell';
import type { Overview, ShipEntry } from '@/api/types';
import { count, visible } from '@/lib/text';

const QUIET_MS = 60_000;

/** The kinds of work that wait for a person, by the screen that holds them. */
function waitingWork(overview: Overview | undefined) {
  return {
    overview: overview?.strangers ?? 0,
    keys: overview?.peer_compromises.length ?? 0,
    inbox: (overview?.pending_shares ?? 0) + (overview?.held_shares ?? 0),
    transfers: overview?.pending_transfers ?? 0,
    knowledge: overview?.erasure_requests ?? 0,
    fleet: overview?.pending_peers ?? 0,
    access: overview?.pending_objects ?? 0,
  };
}

export function useWaiting(entry: ShipEntry) {
  const query = useQuery({ ...getOptions(entry.id, '/v1/overview'), enabled: entry.state === 'open' });
  // What it last said no longer waits for us once it is closed or shuts us out.
  const overview = entry.state === 'open' && !hasCode(query.error, 'unauthorized') ? query.data : undefined;
  const work = waitingWork(overview);
  return {
    work,
    held: overview?.held_shares ?? 0,
    total: overview && Object.values(work).reduce((sum, n) => sum + n),
  };
}

/** Follows an open ship, shown or not, and raises a native notice when more work waits on it. */
export function Watch({ entry }: { entry: ShipEntry }) {
  useLive(entry.id);
  const { work, held, total } = useWaiting(entry);
  const last = useRef({ total, grew: false, noticedAt: 0 });
  const summary = [
    work.keys && `${count(work.keys, 'peer')} with a compromised key`,
    work.overview && `${count(work.overview, 'ship')} that the backup did not know`,
    work.inbox > held && `${count(work.inbox - held, 'share')} to review`,
    held && `${count(held, 'outgoing share')} to release`,
    work.transfers && `${count(work.transfers, 'transfer')} to approve`,
    work.knowledge && `${count(work.knowledge, 'request')} to erase`,
    work.access && `${count(work.access, 'object')} to approve`,
    work.fleet && `${count(work.fleet, 'ship')} to admit`,
  ]
    .filter(Boolean)
    .join(', ');

  useEffect(() => {
    const state = last.current;
    state.grew = Boolean(total) && (state.grew || (total ?? 0) > (state.total ?? Infinity));
    state.total = total;
    if (!state.grew || entry.kind === 'practice') return;
    const raise = () => {
      state.grew = false;
      state.noticedAt = Date.now();
      void notify(`Work waits on ${visible(entry.name)}`, summary);
    };
    const timer = setTimeout(raise, Math.max(0, state.noticedAt + QUIET_MS - Date.now()));
    return () => clearTimeout(timer);
  }, [total, summary, entry.kind, entry.name]);

  return null;
}
