import { EyeOff } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { InboxRow, SharedItem } from '@/api/types';
import { Id } from '@/components/Copy';
import { Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { bytes, count } from '@/lib/text';
import { date } from '@/lib/time';
import { Confidence } from './Confidence';
import { headline } from './headline';
import './reasoning.css';

/** How many of a share's items are fetched until the user asks for all. */
export const FIRST_ITEMS = 200;
const AT_A_TIME = 25;
const OPEN_LEVELS = 2;

interface Props {
  items: SharedItem[];
  total: number;
  /** How many were chosen, where `items` may not hold them all. */
  chosen?: InboxRow['payload_summary'];
  /** Fetches the items that were left out. */
  onAll?: () => void;
  /** Confidence is another ship's claim. */
  claimed?: boolean;
  /** Controls beside a supporting item. */
  beside?: (item: SharedItem) => ReactNode;
}

/** The chosen items of a share, each above the tree of what it rests on. */
export function Reasoning({ items, total, chosen: counts, claimed, beside, onAll }: Props) {
  const { go } = useNavigation();
  const [shown, setShown] = useState(AT_A_TIME);
  const byId = new Map(items.map((item) => [item.id, item]));
  const chosen = items.filter((item) => item.chosen);
  const left = (counts ? counts.belief_count + counts.event_count : chosen.length) - shown;
  function showMore() {
    const next = shown + 4 * AT_A_TIME;
    if (next > chosen.length && total > items.length) onAll?.();
    setShown(next);
  }

  return (
    <ul className="card rows">
      {chosen.slice(0, shown).map((item) => (
        <li key={item.id}>
          <div className="row top">
            <span className="grow prose">
              <strong>
                <Plain>{headline(item)}</Plain>
              </strong>
              {item.kind === 'event' && (
                <span className="small">
                  {' '}
                  · <Plain>{kindOf(item)}</Plain>, {date(item.time)}
                </span>
              )}
            </span>
            {typeof item.confidence === 'number' && <Confidence value={item.confidence} claimed={claimed} />}
            {item.local_id && (
              <span className="small fixed">
                <Link onClick={() => go({ screen: 'knowledge', tab: `${item.kind}s`, id: item.local_id ?? undefined })}>
                  Our copy
                </Link>
              </span>
            )}
          </div>
          <Support ids={item.supported_by} level={1} byId={byId} beside={beside} />
        </li>
      ))}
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

interface SupportProps extends Pick<Props, 'beside'> {
  ids: string[];
  level: number;
  byId: Map<string, SharedItem>;
}

/** Deep and wide support opens on request, because shared support can multiply without bound as a tree. */
function Support({ ids, level, byId, beside }: SupportProps) {
  const [shown, setShown] = useState(level > OPEN_LEVELS ? 0 : AT_A_TIME / 5);
  if (!ids.length) return null;
  return (
    <ul className="support">
      {ids.slice(0, shown).map((id) => {
        const item = byId.get(id);
        return (
          <li key={id}>
            <div className="row top">
              <span className="grow">{item ? <SupportText item={item} /> : <Id value={id} />}</span>
              {item && beside?.(item)}
            </div>
            {item && <Support ids={item.supported_by} level={level + 1} byId={byId} beside={beside} />}
          </li>
        );
      })}
      {ids.length > shown && (
        <li className="small">
          <Link
            onClick={() => setShown(shown + AT_A_TIME)}
          >{`Show ${count(ids.length - shown, 'more supporting item')}`}</Link>
        </li>
      )}
    </ul>
  );
}

function SupportText({ item }: { item: SharedItem }) {
  if (item.withheld) {
    return (
      <span className="row muted">
        <EyeOff /> Withheld {item.kind}: only its hash travels <Id value={item.hash} />
      </span>
    );
  }
  return (
    <>
      <Plain>{headline(item)}</Plain>
      <span className="small">
        {' '}
        · <Plain>{[kindOf(item), item.confidence?.toFixed(2), date(item.time)].filter(Boolean).join(', ')}</Plain>
      </span>
    </>
  );
}

const kindOf = (item: SharedItem) => {
  if (item.kind === 'belief') return 'belief';
  const files = item.attachments.map(({ name, size }) => `${name} (${bytes(size)})`);
  return `${item.type ?? ''} event${files.length ? ` with ${files.join(', ')}` : ''}`;
};
