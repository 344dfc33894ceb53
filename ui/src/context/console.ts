import { createContext } from 'react';
import type { RemovedShip, ShipEntry } from '@/api/types';
import { useProvided } from './useProvided';

/** A flow that takes over the window before there is a ship to show. */
export type Flow = 'welcome' | 'commission' | 'connect' | 'restore' | 'move in';

interface ConsoleState {
  ships: ShipEntry[];
  removed: RemovedShip[];
  /** Absent when there are no ships, or `--home` names a folder that holds none yet. */
  current: ShipEntry | undefined;
  /** `undefined` goes back to the current ship. */
  setFlow: (flow: Flow | undefined) => void;
}

export const ConsoleContext = createContext<ConsoleState | undefined>(undefined);
export const useConsole = () => useProvided(ConsoleContext);
