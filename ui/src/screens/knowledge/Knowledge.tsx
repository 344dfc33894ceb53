import { Segments } from '@/components/Fields';
import { useNavigation } from '@/context/navigation';
import { Items } from './Items';
import { Outbox } from './Outbox';

const TABS = [
  { value: 'beliefs', label: 'Beliefs' },
  { value: 'events', label: 'Events' },
  { value: 'outbox', label: 'Outbox' },
];

export function Knowledge() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'beliefs';
  const tabs = (
    <Segments label="Kind" value={tab} options={TABS} onChange={(next) => move({ tab: next, id: undefined })} />
  );
  return tab === 'outbox' ? (
    <Outbox tabs={tabs} />
  ) : (
    <Items key={tab} kind={tab === 'events' ? 'event' : 'belief'} tabs={tabs} />
  );
}
