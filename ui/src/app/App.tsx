import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { getOptions } from '@/api/hooks';
import { Loaded } from '@/components/States';
import { ConsoleContext, type Flow } from '@/context/console';
import { Commissioning } from '@/screens/commissioning/Commissioning';
import { DecisionCards } from '@/screens/inbox/DecisionCards';
import { Connect } from '@/screens/welcome/Connect';
import { MoveIn } from '@/screens/welcome/MoveIn';
import { Restore } from '@/screens/welcome/Restore';
import { Welcome } from '@/screens/welcome/Welcome';
import { ShipWindow } from './ShipWindow';
import { Watch } from './Watch';
import './app.css';

const FLOWS = { welcome: Welcome, commission: Commissioning, connect: Connect, restore: Restore, 'move in': MoveIn };

export function App() {
  const list = useQuery({
    ...getOptions(undefined, '/console/ships'),
    // A ship that waits on the keychain's own prompt has no stream of changes yet.
    refetchInterval: ({ state }) => state.data?.ships.some((ship) => ship.state === 'opening') && 300,
  });
  const [flow, setFlow] = useState<Flow>();
  const Setup = FLOWS[flow ?? 'welcome'];

  return (
    <Loaded from={list}>
      {({ ships, removed, current }) => {
        const entry = ships.find(({ id }) => id === current);
        return (
          <ConsoleContext value={{ ships, removed, current: entry, setFlow }}>
            {entry && !flow ? <ShipWindow key={entry.id} entry={entry} /> : <Setup />}
            <DecisionCards />
            {ships.map((ship) => ship.state === 'open' && <Watch key={ship.id} entry={ship} />)}
          </ConsoleContext>
        );
      }}
    </Loaded>
  );
}
