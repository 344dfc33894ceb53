import { useEffect, useEffectEvent, useState } from 'react';
import { ok, type Api } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { InboxRow, Query } from '@/api/types';
import { toast } from '@/lib/toast';

type Filter = Query<'/v1/federation/inbox'>;

async function allMatching(api: Api, filter: Filter): Promise<InboxRow[]> {
  const shares = [];
  let cursor: string | undefined;
  do {
    const page = await ok(api.GET('/v1/federation/inbox', { params: { query: { ...filter, limit: 1000, cursor } } }));
    shares.push(...page.shares);
    cursor = page.next ?? undefined;
  } while (cursor);
  return shares;
}

/** The shares picked for one decision. Whole rows are kept, so a mark does not depend on which pages are loaded. */
export function useMarks(filter: Filter, listed: InboxRow[], onMarked: () => void) {
  const under = JSON.stringify(filter);
  const [marks, setMarks] = useState({ under, shares: [] as InboxRow[] });
  const shares = marks.under === under ? marks.shares : [];
  const set = (next: InboxRow[]) => setMarks({ under, shares: next });

  // Marks made under another filter would let Accept reach shares that are not listed.
  const dropHidden = useEffectEvent(() => {
    if (marks.shares.length) toast('The list has changed, so the marks were cleared');
    set([]);
  });
  useEffect(() => {
    if (marks.under !== under) dropHidden();
  }, [marks.under, under]);

  const markAll = useAction(
    async (api) => {
      // What arrives after the click was never on screen.
      const newest = listed.reduce((time, share) => Math.max(time, Date.parse(share.received_at)), 0);
      set((await allMatching(api, filter)).filter((share) => Date.parse(share.received_at) <= newest));
      onMarked();
    },
    { toastErrors: true },
  );

  function toggle(id: string) {
    const others = shares.filter((share) => share.share_id !== id);
    set(others.length < shares.length ? others : [...shares, ...listed.filter((share) => share.share_id === id)]);
    onMarked();
  }

  function add(more: InboxRow[]) {
    const ids = new Set(more.map((share) => share.share_id));
    setMarks((old) =>
      old.under === under
        ? { under, shares: [...old.shares.filter((share) => !ids.has(share.share_id)), ...more] }
        : old,
    );
  }

  return { shares, set, add, toggle, markAll };
}
