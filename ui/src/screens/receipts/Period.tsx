import { Input, Select } from '@/components/Fields';
import { faultOf, type Period } from '@/lib/period';
import { addDays, today } from '@/lib/time';
import { NO_FILTERS } from '@/parts/receipts/keptFilters';

const USUAL = { Today: 1, 'Last 7 days': 7, 'Last 30 days': 30, 'Last 90 days': 90 };
const OTHER = 'These dates';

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
