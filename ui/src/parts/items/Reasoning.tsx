import clsx from 'clsx';
import { EyeOff } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Finding, InboxRow, SharedItem } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Link } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { count } from '@/lib/text';
import { WithdrawnNote } from '@/parts/withdrawals/Marks';
import { Confidence } from './Confidence';
import { ItemText } from './ItemText';
import './reasoning.css';

/** How many of a share's items are fetched until the user asks for all. */
export const FIRST_ITEMS = 200;
const AT_A_TIME = 25;
const OPEN_LEVELS = 2;

/** Whether a share has more items than are shown at first. */
export const isLarge = (items: number) => items > AT_A_TIME;

/** How many supporting items are open at first, at this depth. */
const openAt = (level: number) => (level > OPEN_LEVELS ? 0 : AT_A_TIME / 5);

interface Props {
  items: SharedItem[];
  total: number;
  /** How many were chosen, where `items` may not hold them all. */
  chosen?: InboxRow['payload_summary'];
  /** Fetches the items that are not loaded. */
  onAll?: () => void;
  /** Confidence is another ship's claim. */
  claimed?: boolean;
  /** These are marked, and an item that holds one is never folded away. */
  findings?: Finding[];
  /** The items with findings are shown elsewhere too, so they may be folded away here. */
  flaggedApart?: boolean;
  /** Controls beside an item. */
  beside?: (item: SharedItem) => ReactNode;
  /** Whether an item is struck out, because it would not leave or come in. */
  stays?: (id: string) => boolean;
}

export type Marks = Pick<Props, 'claimed' | 'beside' | 'stays'>;

interface Tree extends Marks {
  byId: Map<string, SharedItem>;
  findingsIn: (id: string) => Finding[];
}

const treeOf = (items: SharedItem[], findings: Finding[], marks: Marks): Tree => ({
  ...marks,
  byId: new Map(items.map((item) => [item.id, item])),
  findingsIn: (id) => findings.filter(({ item_id }) => item_id === id),
});

/** Some of a share's items in a flat list, without what they rest on. */
export function ItemRows({ items, total, onAll, findings = [], ...marks }: Omit<Props, 'chosen' | 'flaggedApart'>) {
  const [shown, setShown] = useState(AT_A_TIME);
  const tree = treeOf(items, findings, marks);
  const left = total - Math.min(shown, items.length);
  function showMore() {
    const next = shown + 4 * AT_A_TIME;
    if (next > items.length && total > items.length) onAll?.();
    setShown(next);
  }
  return (
    <ul className="card rows">
      {items.slice(0, shown).map((item) => (
        <li key={item.id}>
          <Row item={item} tree={tree} leading={item.chosen} />
        </li>
      ))}
      {left > 0 && (
        <li>
          {onAll || shown < items.length ? (
            <Link onClick={showMore}>{`Show more of these (${left.toLocaleString('en')} left)`}</Link>
          ) : (
            `And ${count(left, 'more item')}`
          )}
        </li>
      )}
    </ul>
  );
}

/** The chosen items of a share, each above the tree of what it rests on. */
export function Reasoning({ items, total, chosen: counts, onAll, findings = [], flaggedApart, ...marks }: Props) {
  const [shown, setShown] = useState(AT_A_TIME);
  const tree = treeOf(items, findings, marks);
  const chosen = items.filter((item) => item.chosen);
  const left = (counts ? counts.belief_count + counts.event_count : chosen.length) - shown;
  function showMore() {
    const next = shown + 4 * AT_A_TIME;
    if (next > chosen.length && total > items.length) onAll?.();
    setShown(next);
  }

  const opened = (id: string, level: number): string[] => [
    id,
    ...(tree.byId.get(id)?.supported_by.slice(0, openAt(level)) ?? []).flatMap((below) => opened(below, level + 1)),
  ];
  const inSight = new Set(chosen.slice(0, shown).flatMap(({ id }) => opened(id, 1)));
  const flagged = new Set(findings.map(({ item_id }) => item_id));
  const buried = flaggedApart ? [] : items.filter(({ id }) => flagged.has(id) && !inSight.has(id));

  return (
    <ul className="card rows">
      {chosen.slice(0, shown).map((item) => (
        <li key={item.id}>
          <Row item={item} tree={tree} leading />
          <Support ids={item.supported_by} level={1} tree={tree} />
        </li>
      ))}
      {buried.length > 0 && (
        <li>
          <span className="small">With findings, further down in this share</span>
          <ul className="support">
            {buried.map((item) => (
              <li key={item.id}>
                <Row item={item} tree={tree} />
              </li>
            ))}
          </ul>
        </li>
      )}
      {left > 0 && (
        <li>
          <Link onClick={showMore}>{`Show more (${left.toLocaleString('en')} left)`}</Link>
        </li>
      )}
      {left <= 0 && total > items.length && (
        <li>
          {onAll ? (
            <Link onClick={onAll}>{`Load the other ${count(total - items.length, 'supporting item')}`}</Link>
          ) : (
            `And ${count(total - items.length, 'more item')}`
          )}
        </li>
      )}
    </ul>
  );
}

/** Scrolls to an item of the tree in `frame`, and gives it the focus. */
export function showItem(frame: HTMLElement | null, id: string) {
  const row = frame?.querySelector<HTMLElement>(`[data-item="${CSS.escape(id)}"]`);
  row?.scrollIntoView({ block: 'center' });
  row?.focus();
}

function Row({ item, tree, leading }: { item: SharedItem; tree: Tree; leading?: boolean }) {
  const { go } = useNavigation();
  const findings = tree.findingsIn(item.id);
  return (
    <div
      className={clsx('row top item', { stays: item.left_out || tree.stays?.(item.id) })}
      data-item={item.id}
      tabIndex={findings.length ? -1 : undefined}
    >
      <span className={clsx('grow', { prose: leading })}>
        <ItemText item={item} findings={findings} leading={leading} />
        {item.withdrawal && <WithdrawnNote withdrawn={item.withdrawal} />}
      </span>
      {leading && item.conclusion && <Confidence value={item.confidence} claimed={tree.claimed} />}
      {leading && item.local_id && (
        <span className="small fixed">
          <Link onClick={() => go({ screen: 'knowledge', tab: `${item.kind}s`, id: item.local_id ?? undefined })}>
            Our copy
          </Link>
        </span>
      )}
      {item.left_out && (
        <span className="fixed">
          <Badge icon={EyeOff}>Left out</Badge>
        </span>
      )}
      {tree.beside?.(item)}
    </div>
  );
}

/** How many items these are with all that they rest on. Where some are not loaded, more may lie below those. */
function reach(ids: string[], { byId }: Tree) {
  const all = new Set(ids);
  // Iterating a set also visits what is added on the way.
  for (const id of all) byId.get(id)?.supported_by.forEach((below) => all.add(below));
  return { size: all.size, isExact: [...all].every((id) => byId.has(id)) };
}

/** Whether these and all below them make few enough rows to open at once. Shared support has a row for each use. */
function isShort(ids: string[], { byId }: Tree) {
  const rows = [...ids];
  for (const id of rows) {
    if (rows.length > AT_A_TIME) return false;
    rows.push(...(byId.get(id)?.supported_by ?? []));
  }
  return true;
}

/** Deep and wide support opens on request, because shared support can multiply without bound as a tree. */
function Support({ ids, level, tree, open }: { ids: string[]; level: number; tree: Tree; open?: boolean }) {
  const [asked, setAsked] = useState(openAt(level));
  /** The first of `ids` from which all is open, to any depth. */
  const [openFrom, setOpenFrom] = useState(open ? 0 : undefined);
  const shown = openFrom === undefined ? asked : ids.length;
  const folded = ids.slice(shown);
  const hidden = reach(folded, tree);
  const showMore = () => (hidden.isExact && isShort(folded, tree) ? setOpenFrom(shown) : setAsked(shown + AT_A_TIME));
  if (!ids.length) return null;
  return (
    <ul className="support">
      {ids.slice(0, shown).map((id, at) => {
        const item = tree.byId.get(id);
        return (
          <li key={id}>
            {item ? <Row item={item} tree={tree} /> : <Id value={id} />}
            {item && (
              <Support ids={item.supported_by} level={level + 1} tree={tree} open={at >= (openFrom ?? Infinity)} />
            )}
          </li>
        );
      })}
      {folded.length > 0 && (
        <li className="small">
          <Link
            onClick={showMore}
          >{`Show ${hidden.isExact ? '' : 'at least '}${count(hidden.size, 'more supporting item')}`}</Link>
        </li>
      )}
    </ul>
  );
}
