import clsx from 'clsx';
import { Check, Clock, X } from 'lucide-react';
import { useState } from 'react';
import type { Day } from '@/api/types';
import { addDays, today, utcDay } from '@/lib/time';
import './histogram.css';

const SERIES = [
  { key: 'accepted', tone: 'good', word: 'accepted', Icon: Check },
  { key: 'review', tone: 'warn', word: 'held for review', Icon: Clock },
  { key: 'rejected', tone: 'bad', word: 'rejected', Icon: X },
] as const;

const MOST_BARS = 92;

/** First and last day, both included. */
export type DayRange = [string, string];

interface Bar extends Day {
  last: string;
}

/** A bar for every day from the first decision, or `least` days ago, until today. A long history gets wider bars. */
function barsOf(days: Day[], least: number): Bar[] {
  const now = today();
  const known = [addDays(now, 1 - least), now, ...days.map(({ day }) => day)].sort();
  const all: string[] = [];
  for (let day = known[0] ?? now; day <= (known.at(-1) ?? now); day = addDays(day, 1)) all.push(day);
  const width = Math.ceil(all.length / MOST_BARS);
  return all
    .filter((_, index) => index % width === 0)
    .map((day) => {
      const last = addDays(day, width - 1);
      const within = days.filter((other) => other.day >= day && other.day <= last);
      return {
        day,
        last,
        accepted: sum(within, 'accepted'),
        review: sum(within, 'review'),
        rejected: sum(within, 'rejected'),
      };
    });
}

const sum = (days: Day[], key: (typeof SERIES)[number]['key']) => days.reduce((total, day) => total + day[key], 0);
const total = (day: Day) => day.accepted + day.review + day.rejected;

interface Props {
  days: Day[];
  least: number;
  range?: DayRange;
  /** Makes the bars a brush: dragging across them picks days. */
  onRange?: (range: DayRange) => void;
}

/** Decisions per day (UTC). */
export function Histogram({ days, least, range, onRange }: Props) {
  const bars = barsOf(days, least);
  const highest = Math.max(1, ...bars.map(total));
  const [drag, setDrag] = useState<{ from: Bar; to: Bar }>();
  const dragged = drag && span(drag.from, drag.to);
  const picked = dragged ?? range;
  const inRange = (day: string, last = day) => !picked || (last >= picked[0] && day <= picked[1]);
  const counted = days.filter(({ day }) => inRange(day));
  const endDrag = () => {
    if (dragged) onRange?.(dragged);
    setDrag(undefined);
  };

  return (
    <div className={clsx('histogram', { brush: onRange })}>
      <div className="bars" role="img" aria-label="Decisions per day" onPointerUp={endDrag} onPointerLeave={endDrag}>
        {!days.length && <span className="small none">No decisions to count</span>}
        {bars.map((bar) => (
          <div
            key={bar.day}
            className={clsx('bar', picked && (inRange(bar.day, bar.last) ? 'picked' : 'outside'))}
            title={`${utcDay(bar.day)}: ${SERIES.map(({ key, word }) => `${bar[key]} ${word}`).join(', ')}`}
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
        <span className="grow">{bars[0] && utcDay(bars[0].day)}</span>
        {SERIES.map(({ key, tone, word, Icon }) => (
          <span key={key} className="row legend">
            <Icon className={tone} />
            {sum(counted, key).toLocaleString('en')} {word}
          </span>
        ))}
        <span className="grow end">Today</span>
      </div>
    </div>
  );
}

const span = (a: Bar, b: Bar): DayRange => (a.day <= b.day ? [a.day, b.last] : [b.day, a.last]);
