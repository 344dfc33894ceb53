import { X } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Direction, Query } from '@/api/types';
import { Button } from '@/components/Button';
import { Select } from '@/components/Fields';
import type { DayRange } from '@/components/Histogram';
import { useNavigation } from '@/context/navigation';
import { daysOf, faultOf, instantsOf } from '@/lib/period';
import { optional } from '@/lib/text';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';
import { DIRECTIONS } from '@/parts/policies/wording';
import { NO_FILTERS, useKeptFilters } from '@/parts/receipts/keptFilters';
import { DECISIONS } from '@/parts/shares/wording';
import { PeriodFields } from './Period';

type Filters = typeof NO_FILTERS;

/** One decision of the API's covers an outcome in each direction. */
const DECISION_WORDS: Record<Direction | 'all', typeof DECISIONS> = {
  all: { ...DECISIONS, accepted: 'Accepted or sent', rejected: 'Rejected or stopped' },
  in: DECISIONS,
  out: { ...DECISIONS, accepted: 'Sent', rejected: 'Refused or cancelled' },
};

const optionsOf = <T extends string>(words: Record<T, string>) =>
  Object.entries<string>(words).map(([value, label]) => ({ value: value as T, label }));

export function useReceiptFilters() {
  const { move } = useNavigation();
  // They stay even on a visit to one receipt, which opens whether it is listed or not.
  const [values, setValues] = useKeptFilters();
  const peers = usePeerOptions('Any peer');
  const { policies = [], people = [] } = useGet('/v1/federation/receipts/filters').data ?? {};

  function set(change: Partial<Filters>) {
    setValues({ ...values, ...change });
    move({ id: undefined });
  }
  const bind = <K extends keyof Filters>(key: K) => ({
    value: values[key],
    onChange: (value: Filters[K]) => set({ [key]: value }),
  });
  const { period, ...others } = values;
  const active = Object.values({ ...others, ...period }).some(Boolean);
  const clear = () => set(NO_FILTERS);
  const direction = values.direction || 'all';
  const words = DECISION_WORDS[direction];

  const timeless: Query<'/v1/federation/receipts'> = {
    direction,
    peer_id: optional(values.peer),
    decision: values.decision || undefined,
    policy_id: optional(values.policy),
    person: optional(values.person),
  };
  const policyOptions = policies.map(({ policy_id, name, deleted }) => ({
    value: policy_id,
    label: deleted ? `${name} (deleted)` : name,
  }));
  const personOptions = people.map(({ name, removed }) => ({
    value: name,
    label: removed ? `${name} (removed)` : name,
  }));

  const fields = (
    <>
      <div className="row">
        <Select
          bare
          label="Direction"
          options={optionsOf({ '': 'In and out', ...DIRECTIONS })}
          {...bind('direction')}
        />
        <Select bare label="Peer" options={peers} {...bind('peer')} />
        <Select bare label="Decision" options={optionsOf({ '': 'Any decision', ...words })} {...bind('decision')} />
        <Select
          bare
          label="Policy"
          options={[{ value: '', label: 'Any policy' }, ...policyOptions]}
          {...bind('policy')}
        />
        <Select bare label="Person" options={[{ value: '', label: 'Anyone' }, ...personOptions]} {...bind('person')} />
        <Button
          look="quiet"
          icon={X}
          label="Clear the filters"
          blocked={!active && 'No filter is set'}
          onClick={clear}
        />
      </div>
      <PeriodFields {...bind('period')} />
    </>
  );
  return {
    query: { ...timeless, ...instantsOf(period) },
    timeless,
    fault: faultOf(period),
    fields,
    words,
    range: daysOf(period),
    active,
    clear,
    setRange: ({ first, last }: DayRange) => set({ period: { from: first, to: last } }),
  };
}
