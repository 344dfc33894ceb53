import type { ReactNode } from 'react';
import type { List } from '@/api/hooks';
import { Line, Link } from './Layout';
import { Loaded } from './States';

interface Props<T> {
  list: List<T>;
  /** What to say when there are none: a title and the next step. */
  none: [string, string];
  children: (row: T) => ReactNode;
}

/** A list of `Line`s within a page, a page of the ship's at a time. */
export function Rows<T>({ list, none: [title, note], children }: Props<T>) {
  return (
    <Loaded from={list}>
      {(rows) => (
        <ul className="card rows">
          {rows.map(children)}
          {!rows.length && <Line title={title} note={note} />}
          {list.more && <Line title={<Link onClick={list.more}>Show more</Link>} />}
        </ul>
      )}
    </Loaded>
  );
}
