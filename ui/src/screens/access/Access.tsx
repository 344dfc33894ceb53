import { Segments } from '@/components/Fields';
import { Page } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { A2a } from './A2a';
import { Ard } from './Ard';
import { Capabilities } from './Capabilities';
import { Crew } from './Crew';
import { Objects } from './Objects';
import { Oip } from './Oip';
import { Selftest } from './Selftest';

const TABS = [
  { value: 'objects', label: 'Objects', View: Objects },
  { value: 'capabilities', label: 'Capabilities', View: Capabilities },
  { value: 'crew', label: 'Crew', View: Crew },
  { value: 'oip', label: 'OIP', View: Oip },
  { value: 'a2a', label: 'A2A', View: A2a },
  { value: 'ard', label: 'ARD', View: Ard },
  { value: 'selftest', label: 'Self-test', View: Selftest },
];

export function Access() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'objects';
  const View = TABS.find(({ value }) => value === tab)?.View;
  return (
    <Page
      title="Access"
      tools={<Segments label="Access" value={tab} options={TABS} onChange={(next) => move({ tab: next })} />}
    >
      {View && <View />}
    </Page>
  );
}
