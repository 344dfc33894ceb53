import { useCallback, useState } from 'react';
import { ShipId, useGet } from '@/api/hooks';
import type { Ship, ShipEntry } from '@/api/types';
import { Loading } from '@/components/States';
import { NavigationContext, type Place } from '@/context/navigation';
import { ShipContext } from '@/context/ship';
import { RecoveryOutcome } from '@/screens/keys/RecoveryOutcome';
import { Banners } from './Banners';
import { ClosedShip, shutOut } from './ClosedShip';
import { Crash } from './Crash';
import { MovedShip } from './MovedShip';
import { SCREENS } from './screens';
import { ShipSwitcher } from './ShipSwitcher';
import { Sidebar } from './Sidebar';

export function ShipWindow({ entry }: { entry: ShipEntry }) {
  return (
    <ShipId value={entry.id}>
      <Named entry={entry} />
    </ShipId>
  );
}

/** The console's list can lag behind the name of a ship that runs elsewhere. */
function Named({ entry }: { entry: ShipEntry }) {
  const ship = useGet('/v1/ship', undefined, { enabled: entry.state === 'open' }).data;
  const named = { ...entry, name: ship?.name ?? entry.name };
  return (
    <>
      <Reach entry={named} />
      <RecoveryOutcome entry={named} />
    </>
  );
}

function Reach({ entry }: { entry: ShipEntry }) {
  const open = entry.state === 'open';
  const ship = useGet('/v1/ship', undefined, { enabled: open });
  // Each new try forgets the last error, which would take the screen and its dialog away for a moment.
  const [failure, setFailure] = useState(ship.error);
  if (!ship.isPending && ship.error !== failure) setFailure(ship.error);
  // A ship that is out of reach stays on screen, but one that has shut us out does not.
  if (open && ship.data && !shutOut(ship.error))
    return <OpenShip entry={entry} ship={ship.data} trouble={ship.error} />;
  return (
    <div className="window">
      <nav className="sidebar" aria-label="Ships">
        <ShipSwitcher entry={entry} note={entry.kind === 'remote' ? 'Not connected' : 'Not running'} />
      </nav>
      <main>
        {entry.state === 'moved' ? (
          <MovedShip entry={entry} />
        ) : open && !failure ? (
          <Loading />
        ) : (
          <ClosedShip entry={entry} trouble={failure} />
        )}
      </main>
    </div>
  );
}

function OpenShip({ entry, ship, trouble }: { entry: ShipEntry; ship: Ship; trouble: Error | null }) {
  // Each `go` starts its screen afresh, but for what the screen holds in `useKept`.
  const [{ place, visit }, setState] = useState<{ place: Place; visit: number }>({
    place: { screen: 'overview' },
    visit: 0,
  });
  const go = useCallback((next: Place) => setState((old) => ({ place: next, visit: old.visit + 1 })), []);
  // An action that ends after the user has left its screen must not move them on the next one.
  const move = useCallback(
    (change: Partial<Place>) =>
      setState((old) => (old.visit === visit ? { visit, place: { ...old.place, ...change } } : old)),
    [visit],
  );
  const { View } = SCREENS[place.screen];

  return (
    <ShipContext value={{ entry, ship }}>
      <NavigationContext value={{ place, go, move }}>
        <div className="window">
          <Sidebar />
          <main>
            <Banners trouble={trouble} />
            <Crash key={visit}>
              <View />
            </Crash>
          </main>
        </div>
      </NavigationContext>
    </ShipContext>
  );
}
