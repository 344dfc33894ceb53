import { Segments } from '@/components/Fields';
import { useNavigation } from '@/context/navigation';
import { Acts } from './Acts';
import { Decisions } from './Decisions';
import { SignIns } from './SignIns';
import './receipts.css';

const TABS = [
  { value: 'decisions', label: 'Decisions' },
  { value: 'acts', label: 'Administrative acts' },
  { value: 'sign-ins', label: 'Refused sign-ins' },
];

export function Receipts() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'decisions';
  const tabs = (
    <Segments
      label="Kind of record"
      value={tab}
      options={TABS}
      onChange={(next) => move({ tab: next, id: undefined })}
    />
  );
  if (tab === 'sign-ins') return <SignIns tabs={tabs} />;
  return tab === 'acts' ? <Acts tabs={tabs} /> : <Decisions tabs={tabs} />;
}
