import { X } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Query, Receipt } from '@/api/types';
import { Button } from '@/components/Button';
import { Select } from '@/components/Fields';
import type { DayRange } from '@/components/Histogram';
import { useKept } from '@/components/useKept';
import { useNavigation } from '@/context/navigation';
import { optional } from '@/lib/text';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';
import { DECISIONS } from '@/parts/shares/wording';
import { ANY_TIME, daysOf, faultOf, instantsOf, PeriodFields } from './Period';

const NONE = { peer: '', decision: '' as Receipt['decision'] | '', policy: '', person: '', period: ANY_TIME };

const DECISION_OPTIONS = Object.entries({ '': 'Any decision', ...DECISIONS }).map(([value, label]) => ({
  value: value as typeof NONE.decision,
  label,
}));

export function useReceiptFilters() {
  const { move } = useNavigation();
  // They stay even on a visit to one receipt, which opens whether it is listed or not.
  const [values, setValues] = useKept('receipt filters', NONE);
  const peers = usePeerOptions('Any peer');
  const { policies = [], people = [] } = useGet('/v1/federation/receipts/filters').data ?? {};

  function set(change: Partial<typeof NONE>) {
    setValues({ ...values, ...change });
    move({ id: undefined });
  }
  const bind = <K extends keyof typeof NONE>(key: K) => ({
    value: values[key],
    onChange: (value: (typeof NONE)[K]) => set({ [key]: value }),
  });
  const { period, ...others } = values;
  const active = Object.values({ ...others, ...period }).some(Boolean);
  const clear = () => set(NONE);

  const timeless: Query<'/v1/federation/receipts'> = {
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
        <Select bare label="Peer" options={peers} {...bind('peer')} />
        <Select bare label="Decision" options={DECISION_OPTIONS} {...bind('decision')} />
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
    range: daysOf(period),
    active,
    clear,
    setRange: ({ first, last }: DayRange) => set({ period: { from: first, to: last } }),
  };
}
