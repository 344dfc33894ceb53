import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';

export const HEADING_HEIGHT = 31;

/**
 * Scrolls a newly selected row into view, and keeps it where it is on screen when rows arrive above it.
 * Rows for another `filter`, which is absent while they load, are shown from the top.
 * `room` is the height that a short list needs to scroll that far.
 */
export function useSteadyRow(
  scroller: RefObject<HTMLDivElement | null>,
  selected: string | undefined,
  bottom: number,
  rowHeight: number,
  filter: string | undefined,
) {
  const [held, setHeld] = useState<{ top: number; room: number }>();
  const last = useRef<{ selected?: string; bottom: number; filter?: string }>({ bottom });

  useLayoutEffect(() => {
    const list = scroller.current;
    const before = last.current;
    last.current = { selected, bottom, filter: filter ?? before.filter };
    if (list && filter && before.filter && filter !== before.filter) {
      list.scrollTop = 0;
      setHeld(undefined);
      return;
    }
    if (!list || selected === undefined) return;
    if (before.selected !== selected) {
      const top = bottom - rowHeight - HEADING_HEIGHT;
      if (bottom - rowHeight < list.scrollTop) list.scrollTop = top;
      else list.scrollTop = Math.max(list.scrollTop, bottom - list.clientHeight);
    } else if (bottom > before.bottom) {
      const top = list.scrollTop + bottom - before.bottom;
      setHeld({ top, room: top + list.clientHeight });
    } else {
      list.scrollTop += bottom - before.bottom;
    }
  }, [scroller, selected, bottom, rowHeight, filter]);

  useLayoutEffect(() => {
    if (scroller.current && held) scroller.current.scrollTop = held.top;
  }, [scroller, held]);

  useEffect(() => {
    const list = scroller.current;
    const onScroll = () => list?.scrollTop === 0 && setHeld(undefined);
    list?.addEventListener('scroll', onScroll);
    return () => list?.removeEventListener('scroll', onScroll);
  }, [scroller]);

  return { room: held?.room, arrivedAbove: Boolean(held), showTop: () => scroller.current?.scrollTo({ top: 0 }) };
}
