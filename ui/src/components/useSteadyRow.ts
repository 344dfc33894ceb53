import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';

export const HEADING_HEIGHT = 31;

/**
 * Scrolls a newly selected row into view, and keeps it where it is on screen when rows arrive above it.
 * `room` is the space that a short list needs below its rows to scroll that far.
 */
export function useSteadyRow(
  scroller: RefObject<HTMLDivElement | null>,
  selected: string | undefined,
  bottom: number,
  rowHeight: number,
) {
  const [room, setRoom] = useState(0);
  const last = useRef<{ selected?: string; bottom: number }>({ bottom });
  const target = useRef<number>(undefined);

  useLayoutEffect(() => {
    const list = scroller.current;
    const before = last.current;
    last.current = { selected, bottom };
    if (!list || selected === undefined) return;
    if (before.selected !== selected) {
      const top = bottom - rowHeight - HEADING_HEIGHT;
      if (bottom - rowHeight < list.scrollTop) list.scrollTop = top;
      else list.scrollTop = Math.max(list.scrollTop, bottom - list.clientHeight);
    } else if (bottom > before.bottom) {
      target.current = list.scrollTop + bottom - before.bottom;
      setRoom(target.current);
    } else {
      list.scrollTop += bottom - before.bottom;
    }
  }, [scroller, selected, bottom, rowHeight]);

  useLayoutEffect(() => {
    if (scroller.current && target.current !== undefined) scroller.current.scrollTop = target.current;
    target.current = undefined;
  }, [scroller, room, bottom]);

  useEffect(() => {
    const list = scroller.current;
    const onScroll = () => list?.scrollTop === 0 && setRoom(0);
    list?.addEventListener('scroll', onScroll);
    return () => list?.removeEventListener('scroll', onScroll);
  }, [scroller]);

  return { room, arrivedAbove: room > 0, showTop: () => scroller.current?.scrollTo({ top: 0 }) };
}
