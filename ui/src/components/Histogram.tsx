import clsx from 'clsx';
import { Check, Clock, X } from 'lucide-react';
import { useState } from 'react';
import type { Day } from '@/api/types';
import { addDays, DAY, daysName, today, ZONE } from '@/lib/time';
import './histogram.css';

const SERIES = [
  { key: 'accepted', tone: 'good', Icon: Check },
  { key: 'review', tone: 'warn', Icon: Clock },
  { key: 'rejected', tone: 'bad', Icon: X },
] as const;

const WORDS = { accepted: 'accepted', review: 'held for review', rejected: 'rejected' };

const MOST_BARS = 92;

/** Both days are included. */
export interface DayRange {
  first: string;
  last: string;
}

type Counts = Omit<Day, 'day'>;
type Bar = Counts & DayRange;

/** A bar for every day from the first decision, or `least` days ago, until today. A long history gets wider bars. */
function barsOf(days: Day[], least: number) {
  const now = today();
  const known = [addDays(now, 1 - least), now, ...days.map(({ day }) => day)].sort();
  const [oldest = now, newest = now] = [known[0], known.at(-1)];
  const width = Math.ceil((1 + (Date.parse(newest) - Date.parse(oldest)) / DAY) / MOST_BARS);
  const bars: Bar[] = [];
  // From the newest back, so that no bar reaches into days that are yet to come.
  for (let last = newest; last >= oldest; last = addDays(last, -width)) {
    const first = addDays(last, 1 - width);
    const within = days.filter(({ day }) => day >= first && day <= last);
    bars.unshift({
      first,
      last,
      accepted: sum(within, 'accepted'),
      review: sum(within, 'review'),
      rejected: sum(within, 'rejected'),
    });
  }
  return { bars, width, newest };
}

const sum = (days: Day[], key: (typeof SERIES)[number]['key']) => days.reduce((total, day) => total + day[key], 0);
const total = (counts: Counts) => counts.accepted + counts.review + counts.rejected;

interface Props {
  days: Day[];
  least: number;
  /** What to call each decision, where not all that is counted came in. */
  words?: typeof WORDS;
  range?: Partial<DayRange>;
  /** Makes the bars a brush: dragging across them picks days. */
  onRange?: (range: DayRange) => void;
}

/** Decisions per day of the viewer's zone. */
export function Histogram({ days, least, words = WORDS, range, onRange }: Props) {
  const { bars, width, newest } = barsOf(days, least);
  const highest = Math.max(1, ...bars.map(total));
  const [drag, setDrag] = useState<{ from: Bar; to: Bar }>();
  const dragged = drag && span(drag.from, drag.to);
  const { first: from, last: to } = dragged ?? range ?? {};
  const inRange = (first: string, last = first) => (!from || last >= from) && (!to || first <= to);
  const counted = days.filter(({ day }) => inRange(day));
  const unit = width > 1 ? `${width} days` : 'day';
  const endDrag = () => {
    if (dragged) onRange?.(dragged);
    setDrag(undefined);
  };

  return (
    <div className={clsx('histogram', { brush: onRange })}>
      <p className="small">{`Each bar is ${width > 1 ? unit : 'a day'} in ${ZONE}`}</p>
      <div
        className="bars"
        role="img"
        aria-label={`Decisions per ${unit}`}
        onPointerUp={endDrag}
        onPointerLeave={endDrag}
      >
        {!days.length && <span className="small none">No decisions to count</span>}
        {bars.map((bar) => (
          <div
            key={bar.last}
            className={clsx('bar', (from ?? to) && (inRange(bar.first, bar.last) ? 'picked' : 'outside'))}
            title={`${daysName(bar.first, bar.last)}: ${SERIES.map(({ key }) => `${bar[key]} ${words[key].toLowerCase()}`).join(', ')}`}
            onPointerDown={onRange && (() => setDrag({ from: bar, to: bar }))}
            onPointerEnter={() => drag && setDrag({ ...drag, to: bar })}
          >
            {SERIES.map(
              ({ key, tone }) =>
                bar[key] > 0 && (
                  <span key={key} className={tone} style={{ height: `${(100 * bar[key]) / highest}%` }} />
                ),
            )}
          </div>
        ))}
      </div>
      <div className="row small">
        <span className="grow">{bars[0] && daysName(bars[0].first)}</span>
        {SERIES.map(({ key, tone, Icon }) => (
          <span key={key} className="row legend">
            <Icon className={tone} />
            {sum(counted, key).toLocaleString('en')} {words[key].toLowerCase()}
          </span>
        ))}
        <span className="grow end">{newest === today() ? 'Today' : daysName(newest)}</span>
      </div>
    </div>
  );
}

const span = (a: Bar, b: Bar): DayRange =>
  a.first <= b.first ? { first: a.first, last: b.last } : { first: b.first, last: a.last };
