import { Input, Select } from '@/components/Fields';
import { addDays, endOfDay, isDay, startOfDay, today } from '@/lib/time';
import { NO_FILTERS } from '@/parts/receipts/keptFilters';

/** The first and last day, as typed. An end that is empty is open. */
export interface Period {
  from: string;
  to: string;
}

const USUAL = { Today: 1, 'Last 7 days': 7, 'Last 30 days': 30, 'Last 90 days': 90 };
const OTHER = 'These dates';

/** The ends that are whole dates. */
export function daysOf({ from, to }: Period) {
  const [first, last] = [from.trim(), to.trim()].map((day) => (isDay(day) ? day : undefined));
  return { first, last };
}

export function instantsOf(period: Period) {
  const { first, last } = daysOf(period);
  return { since: first && startOfDay(first), until: last && endOfDay(last) };
}

export function faultOf(period: Period): string | undefined {
  const { first, last } = daysOf(period);
  if (period.from.trim() && !first) return `From needs a date such as ${today()}`;
  if (period.to.trim() && !last) return `To needs a date such as ${today()}`;
  return first && last && first > last ? 'From is after To' : undefined;
}

export function PeriodFields({ value, onChange }: { value: Period; onChange: (period: Period) => void }) {
  const usual = new Map([
    ['Any time', NO_FILTERS.period],
    ...Object.entries(USUAL).map(
      ([name, days]) => [name, { from: addDays(today(), 1 - days), to: today() }] as [string, Period],
    ),
  ]);
  const [chosen = OTHER] = [...usual].find(([, { from, to }]) => from === value.from && to === value.to) ?? [];
  const names = [...new Set([...usual.keys(), chosen])];
  const field = (label: string, end: keyof Period) => (
    <Input
      label={label}
      placeholder="YYYY-MM-DD"
      value={value[end]}
      onChange={(day) => onChange({ ...value, [end]: day })}
    />
  );
  return (
    <div className="row period">
      <Select
        label="Period"
        options={names.map((name) => ({ value: name, label: name }))}
        value={chosen}
        onChange={(name) => onChange(usual.get(name) ?? value)}
      />
      {field('From', 'from')}
      {field('To', 'to')}
      <p className="small bad grow" role="status">
        {faultOf(value)}
      </p>
    </div>
  );
}
