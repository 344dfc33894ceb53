import type { ComponentType } from 'react';
import { Segments } from '@/components/Fields';
import { Page } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { AlertSettings } from './AlertSettings';
import { Anchoring } from './Anchoring';
import { BackupSettings } from './BackupSettings';
import { Logs } from './Logs';
import { NetworkSettings } from './NetworkSettings';
import { Retention } from './Retention';
import { ScanSettings } from './ScanSettings';
import { ShipSettings } from './ShipSettings';
import { StandingOrders } from './StandingOrders';
import { Transports } from './Transports';
import './settings.css';

const TABS: { value: string; label: string; View: ComponentType }[] = [
  { value: 'network', label: 'Network', View: NetworkSettings },
  { value: 'transports', label: 'Transports', View: Transports },
  { value: 'stamps', label: 'Time stamps', View: Anchoring },
  { value: 'scan', label: 'Scan', View: ScanSettings },
  { value: 'orders', label: 'Standing Orders', View: StandingOrders },
  { value: 'retention', label: 'Retention', View: Retention },
  { value: 'backups', label: 'Backups', View: BackupSettings },
  { value: 'alerts', label: 'Alerts', View: AlertSettings },
  { value: 'logs', label: 'Logs', View: Logs },
  { value: 'ship', label: 'This ship', View: ShipSettings },
];

export function Settings() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'network';
  const View = TABS.find(({ value }) => value === tab)?.View;
  return (
    <Page
      title="Settings"
      tools={<Segments label="Settings" value={tab} options={TABS} onChange={(next) => move({ tab: next })} />}
    >
      <div className="stack settings">{View && <View />}</div>
    </Page>
  );
}
