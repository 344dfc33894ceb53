import { useGet } from '@/api/hooks';
import { Segments } from '@/components/Fields';
import { useNavigation } from '@/context/navigation';
import { withCount } from '@/lib/text';
import { Items } from './Items';
import { Outbox } from './Outbox';
import { StandingShares } from './standing/StandingShares';
import { Withdrawals } from './withdrawals/Withdrawals';

const TABS = [
  { value: 'beliefs', label: 'Beliefs' },
  { value: 'events', label: 'Events' },
  { value: 'outbox', label: 'Outbox' },
];

export function Knowledge() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'beliefs';
  const overview = useGet('/v1/overview').data;
  const tabs = (
    <Segments
      label="Kind"
      value={tab}
      options={[
        ...TABS,
        { value: 'withdrawals', label: withCount('Withdrawals', overview?.erasure_requests) },
        { value: 'standing', label: withCount('Standing shares', overview?.stalled_standing_shares) },
      ]}
      onChange={(next) => move({ tab: next, id: undefined })}
    />
  );
  if (tab === 'outbox') return <Outbox tabs={tabs} />;
  if (tab === 'withdrawals') return <Withdrawals tabs={tabs} />;
  if (tab === 'standing') return <StandingShares tabs={tabs} />;
  return <Items key={tab} kind={tab === 'events' ? 'event' : 'belief'} tabs={tabs} />;
}
