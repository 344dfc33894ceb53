import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowUp } from 'lucide-react';
import { useEffect, useEffectEvent, useId, useMemo, useRef, type ReactNode } from 'react';
import type { List } from '@/api/hooks';
import { useKeys } from '@/lib/hooks';
import { Button } from './Button';
import { Loaded } from './States';
import { HEADING_HEIGHT, useSteadyRow } from './useSteadyRow';

interface Props<T> {
  label: string;
  list: List<T>;
  rowKey: (row: T) => string;
  /** Rows have one height, so a row's place is known without drawing those above it. */
  rowHeight: number;
  selected: string | undefined;
  onSelect: (key: string) => void;
  /** Rows under the same heading are neighbours, such as one day's. */
  heading?: (row: T) => string;
  /** Rows picked for a common action. Space or x toggles the selected one. */
  marks?: { keys: string[]; toggle: (key: string) => void };
  empty: ReactNode;
  children: (row: T) => ReactNode;
}

/** A list of any length with one selected row. j, k and the arrow keys move through it. */
export function VirtualList<T>(props: Props<T>) {
  return <Loaded from={props.list}>{(rows) => (rows.length ? <Rows {...props} rows={rows} /> : props.empty)}</Loaded>;
}

function Rows<T>(props: Props<T> & { rows: T[] }) {
  const { rows, rowKey, rowHeight, selected, onSelect, marks, list } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- a row's heading depends on the row alone
  const headings = useMemo(() => rows.map((row) => props.heading?.(row)), [rows]);
  const headingAt = (index: number) => (headings[index] === headings[index - 1] ? undefined : headings[index]);
  const sizeAt = (index: number) => rowHeight + (headingAt(index) ? HEADING_HEIGHT : 0);
  const keys = rows.map(rowKey);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: (index) => keys[index] ?? index,
    estimateSize: sizeAt,
    overscan: 3,
  });
  const shown = virtual.getVirtualItems();
  const place = selected === undefined ? -1 : keys.indexOf(selected);
  const bottom = keys.slice(0, place + 1).reduce((sum, _, index) => sum + sizeAt(index), 0);
  const { room, arrivedAbove, showTop } = useSteadyRow(
    scroller,
    place < 0 ? undefined : selected,
    bottom,
    rowHeight,
    list.outdated ? undefined : list.filter,
  );

  const nearEnd = (shown.at(-1)?.index ?? 0) > rows.length - 10;
  const loadMore = useEffectEvent(() => list.more?.());
  useEffect(() => {
    if (nearEnd) loadMore();
  }, [nearEnd, rows.length]);

  function moveTo(index: number) {
    const key = keys[index];
    if (key !== undefined) onSelect(key);
  }
  // When the selected row has left the list, moving goes on from where it was.
  const lastPlace = useRef(0);
  useEffect(() => {
    if (place >= 0) lastPlace.current = place;
  }, [place]);
  const next = () => moveTo(place < 0 ? Math.min(lastPlace.current, rows.length - 1) : place + 1);
  const previous = () => moveTo(place < 0 ? Math.max(lastPlace.current - 1, 0) : place - 1);
  const mark = marks && selected ? () => marks.toggle(selected) : undefined;
  useKeys({ j: next, k: previous }, { repeat: true });
  useKeys({ x: mark });
  const focusedKeys: Record<string, (() => void) | undefined> = {
    ArrowDown: next,
    ArrowUp: previous,
    Home: () => moveTo(0),
    End: () => moveTo(rows.length - 1),
    ' ': mark,
  };

  return (
    <div className="virtual-frame">
      <div
        ref={scroller}
        className="virtual"
        role="listbox"
        tabIndex={0}
        aria-label={props.label}
        aria-busy={list.outdated}
        aria-activedescendant={shown.some(({ index }) => index === place) ? `${id}-${place}` : undefined}
        onKeyDown={(event) => {
          if (focusedKeys[event.key]) event.preventDefault();
          focusedKeys[event.key]?.();
        }}
      >
        <div style={{ height: virtual.getTotalSize(), minHeight: room }}>
          {shown.map(({ index, key, start }) => (
            <div key={key} style={{ top: start }}>
              {headingAt(index) && (
                <div className="list-heading section-title" style={{ height: HEADING_HEIGHT }} aria-hidden>
                  {headingAt(index)}
                </div>
              )}
              <div
                id={`${id}-${index}`}
                className="list-row"
                style={{ height: rowHeight }}
                role="option"
                aria-selected={index === place}
                aria-checked={marks?.keys.includes(String(key))}
                onClick={(event) => {
                  const onMark = event.target instanceof Element && event.target.closest('.row-mark');
                  if (marks && (onMark || event.ctrlKey || event.metaKey)) marks.toggle(String(key));
                  else moveTo(index);
                }}
              >
                {marks && <span className="row-mark" />}
                {props.children(rows[index] as T)}
              </div>
            </div>
          ))}
        </div>
      </div>
      {arrivedAbove && (
        <Button look="primary" compact icon={ArrowUp} onClick={showTop}>
          New above
        </Button>
      )}
    </div>
  );
}
