import { useEffect, useMemo, useRef, useState } from 'react';
import { useList } from '@/api/hooks';
import type { InboxRow, Query } from '@/api/types';
import { useKept } from '@/components/useKept';
import { useSelection } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { DOUBLE_CLICK_MS } from '@/lib/gestures';
import { useKeys } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { senderAddress } from '@/parts/shares/wording';
import { decide, underWay, useDecisions, type Verdict } from './decide';
import type { Deciding, Extent } from './DecisionBar';
import { useMarks } from './useMarks';

const BATCH = 'batch';
const NO_REASONS: Record<string, string> = {};
const NONE_ALONE: Record<string, boolean> = {};

/** The inbox's list with all that a reviewer has done to it: the open share, the marks and the reasons typed. */
export function useQueue(filter: Query<'/v1/federation/inbox'>) {
  const { entry } = useShip();
  const all = useList('/v1/federation/inbox', (page) => page.shares, { query: filter });
  const decisions = useDecisions();
  const leaving = useMemo(() => underWay(decisions, entry.id), [decisions, entry.id]);
  const stays = (share: InboxRow) => share.status !== 'pending' || !leaving.has(share.share_id);
  const list = { ...all, data: all.data?.filter(stays) };
  const rows = list.data ?? [];
  const selection = useSelection(list, (share) => share.share_id);

  const [onBatch, setOnBatch] = useState(false);
  const marks = useMarks(filter, rows, () => setOnBatch(true));
  const marked = marks.shares.filter(stays);
  const [reasons, setReasons] = useKept('reasons', NO_REASONS);
  const [alone, setAlone] = useKept('for the recipient alone', NONE_ALONE);
  const readersOf = (share: InboxRow) => (alone[share.share_id] ? [share.recipient_id] : share.readers);
  const [resting, setResting] = useState(false);
  const current = useRef(list.filter);
  useEffect(() => void (current.current = list.filter), [list.filter]);
  useKeys({ Escape: marked.length ? () => marks.set([]) : undefined });

  function read(id: string | undefined) {
    setOnBatch(false);
    selection.onSelect(id);
  }

  /** The nearest listed share that is none of these. */
  function following(ids: Set<string>) {
    const at = rows.findIndex((share) => share.share_id === selection.selected);
    const candidates = [...rows.slice(Math.max(at, 0)), ...rows.slice(0, Math.max(at, 0)).reverse()];
    return candidates.find((share) => !ids.has(share.share_id))?.share_id;
  }

  /** For the pane that shows these shares. `key` names the reason that is typed there. */
  function deciding(key: string, shares: InboxRow[], onUndo: () => void): Deciding {
    const reason = reasons[key] ?? '';
    const onReason = (text: string) => setReasons((old) => ({ ...old, [key]: text }));
    function onDecide(verdict: Verdict, { twins = [], except = {} }: Extent = {}) {
      const all = [
        ...shares.map((share) => ({ share, readers: readersOf(share) })),
        // What the person has chosen on a twin's own page still holds.
        ...twins.map((share) => ({ share, readers: alone[key] ? [share.recipient_id] : readersOf(share) })),
      ];
      const ids = new Set(all.map(({ share }) => share.share_id));
      decide({
        ship: { id: entry.id, name: entry.name },
        verdict,
        reason: optional(reason),
        left: all.map(({ share, readers }) => ({
          id: share.share_id,
          sender: senderAddress(share),
          preview: share.preview,
          readers,
          except: except[share.share_id]?.length ? except[share.share_id] : undefined,
        })),
        onUndo: () => {
          onReason(reason);
          onUndo();
        },
      });
      onReason('');
      marks.set(marked.filter((share) => !ids.has(share.share_id)));
      read(following(ids));
      setResting(true);
      setTimeout(() => setResting(false), DOUBLE_CLICK_MS);
    }
    const onAlone = (on: boolean) =>
      setAlone((old) => ({ ...old, ...Object.fromEntries(shares.map((share) => [share.share_id, on])) }));
    return { reason, onReason, onDecide, resting, readersOf, onAlone };
  }

  // An undo comes later, perhaps under a filter that does not list the share.
  function reopen(id: string) {
    if (current.current === list.filter) read(id);
  }

  function markAgain() {
    marks.add(marked);
    setOnBatch(true);
  }

  return {
    selection: { ...selection, onSelect: read },
    rows,
    leaving,
    marks: { ...marks, shares: marked },
    showsBatch: onBatch && marked.length > 0,
    showBatch: () => setOnBatch(true),
    decidingOne: (share: InboxRow) => deciding(share.share_id, [share], () => reopen(share.share_id)),
    decidingBatch: deciding(BATCH, marked, markAgain),
  };
}
