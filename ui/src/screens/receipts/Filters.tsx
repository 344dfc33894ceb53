import { X } from 'lucide-react';
import { useState } from 'react';
import { useGet } from '@/api/hooks';
import type { Query, Receipt } from '@/api/types';
import { useNavigation } from '@/app/context';
import { Button } from '@/components/Button';
import { Select } from '@/components/Fields';
import type { DayRange } from '@/components/Histogram';
import { optional } from '@/lib/text';
import { addDays, today, utcDay } from '@/lib/time';
import { usePeerOptions } from '@/screens/fleet/PeerState';

const NONE = { peer: '', decision: '' as Receipt['decision'] | '', policy: '', person: '', period: '' };
const DECISIONS = [
  { value: '', label: 'Any decision' },
  { value: 'accepted', label: 'Accepted' },
  { value: 'review', label: 'Held for review' },
  { value: 'rejected', label: 'Rejected' },
] as const;

/** A period is its first and last day (UTC) with a slash between, so the histogram and the menu set the same value. */
function periods(chosen: string) {
  const lastDays = (days: number, label: string) => ({ value: `${addDays(today(), 1 - days)}/${today()}`, label });
  const usual = [
    { value: '', label: 'Any time' },
    lastDays(1, 'Today'),
    lastDays(7, 'Last 7 days'),
    lastDays(30, 'Last 30 days'),
    lastDays(90, 'Last 90 days'),
  ];
  if (usual.some(({ value }) => value === chosen)) return usual;
  return [...usual, { value: chosen, label: [...new Set(chosen.split('/').map(utcDay))].join(' to ') }];
}

export function useReceiptFilters() {
  const { move } = useNavigation();
  const [values, setValues] = useState(NONE);
  const peers = usePeerOptions('Any peer');
  const policies = useGet('/v1/federation/policies').data?.policies ?? [];
  const crew = useGet('/v1/crew').data?.crew ?? [];

  function set(change: Partial<typeof NONE>) {
    setValues({ ...values, ...change });
    move({ id: undefined });
  }
  const bind = <K extends keyof typeof NONE>(key: K) => ({
    value: values[key],
    onChange: (value: (typeof NONE)[K]) => set({ [key]: value }),
  });
  const range = values.period ? (values.period.split('/') as DayRange) : undefined;
  const active = Object.values(values).some(Boolean);
  const clear = () => set(NONE);

  const query: Query<'/v1/federation/receipts'> = {
    peer_id: optional(values.peer),
    decision: values.decision || undefined,
    policy_id: optional(values.policy),
    person: optional(values.person),
    since: range && `${range[0]}T00:00:00Z`,
    until: range && `${addDays(range[1], 1)}T00:00:00Z`,
  };

  const fields = (
    <div className="row">
      <Select bare label="Peer" options={peers} {...bind('peer')} />
      <Select bare label="Decision" options={DECISIONS} {...bind('decision')} />
      <Select
        bare
        label="Policy"
        options={[
          { value: '', label: 'Any policy' },
          ...policies.map(({ policy_id, name }) => ({ value: policy_id, label: name })),
        ]}
        {...bind('policy')}
      />
      <Select
        bare
        label="Person"
        options={[{ value: '', label: 'Anyone' }, ...crew.map(({ name }) => ({ value: name, label: name }))]}
        {...bind('person')}
      />
      <Select bare label="Period" options={periods(values.period)} {...bind('period')} />
      <Button look="quiet" icon={X} label="Clear the filters" blocked={!active && 'No filter is set'} onClick={clear} />
    </div>
  );
  return { query, fields, range, active, clear, setRange: (days: DayRange) => set({ period: days.join('/') }) };
}
