import { useQuery } from '@tanstack/react-query';
import { Check, ChevronsUpDown, Plus, Power } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import { getOptions } from '@/api/hooks';
import { requestClose } from '@/api/shell';
import type { ShipEntry } from '@/api/types';
import { Emblem } from '@/components/Emblem';
import { Plain } from '@/components/Plain';
import { useConsole } from '@/context/console';
import { dotted, sentence } from '@/lib/text';
import { useSwitchShip } from '@/parts/ships/useSwitchShip';
import { useWaiting } from './Watch';

const KINDS: Record<string, string> = { local: 'On this computer', practice: 'Practice', remote: 'Remote' };

export function ShipSwitcher({ entry, note }: { entry: ShipEntry; note: string }) {
  const { ships, setFlow } = useConsole();
  const switchTo = useSwitchShip();
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="switcher" title="Switch ship">
        <ShipLabel entry={entry} note={note} />
        <ChevronsUpDown />
      </Menu.Trigger>
      <Menu.Portal>
        <Menu.Content className="menu" align="start" sideOffset={4}>
          {ships.map((ship) => (
            <ShipItem
              key={ship.id}
              entry={ship}
              current={ship.id === entry.id}
              onSelect={() => switchTo.mutate(ship.id)}
            />
          ))}
          <Menu.Separator />
          <Menu.Item className="menu-item" onSelect={() => setFlow('welcome')}>
            <Plus /> Add a ship…
          </Menu.Item>
          <Menu.Item className="menu-item" onSelect={() => void requestClose()}>
            <Power /> Close or quit…
          </Menu.Item>
        </Menu.Content>
      </Menu.Portal>
    </Menu.Root>
  );
}

function ShipItem({ entry, current, onSelect }: { entry: ShipEntry; current: boolean; onSelect: () => void }) {
  // The console's list can lag behind the name of a ship that runs elsewhere.
  const ship = useQuery({ ...getOptions(entry.id, '/v1/ship'), enabled: entry.state === 'open' }).data;
  const { total = 0 } = useWaiting(entry);
  const state = entry.state === 'open' ? (entry.ship_state ?? ship?.state ?? 'active') : entry.state;
  const hasTwin = useConsole().ships.some(
    ({ id, did, name }) => id !== entry.id && (did === entry.did || name === entry.name),
  );
  return (
    <Menu.Item className="menu-item" onSelect={onSelect}>
      <ShipLabel
        entry={{ ...entry, name: ship?.name ?? entry.name }}
        note={dotted(KINDS[entry.kind], state !== 'active' && sentence(state), total > 0 && `${total} waiting`)}
        place={hasTwin ? (entry.home ?? dotted(ship?.caller.name, entry.url ?? undefined)) : undefined}
      />
      {current && <Check role="img" aria-label="Current" />}
    </Menu.Item>
  );
}

/** `place` tells two copies of one ship apart. */
function ShipLabel({ entry, note, place }: { entry: ShipEntry; note: string; place?: string | null }) {
  return (
    <>
      <Emblem name={entry.name} did={entry.did} />
      <span className="grow ship-label">
        <strong className="clip">
          <Plain>{entry.name}</Plain>
        </strong>
        <span className="small clip">{note}</span>
        {place && (
          <span className="small ship-place">
            <Plain>{place}</Plain>
          </span>
        )}
      </span>
    </>
  );
}
