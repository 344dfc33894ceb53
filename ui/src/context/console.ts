import { createContext } from 'react';
import type { ShipEntry } from '@/api/types';
import { useProvided } from './useProvided';

/** A flow that takes over the window before there is a ship to show. */
export type Flow = 'welcome' | 'commission' | 'connect' | 'restore';

interface ConsoleState {
  ships: ShipEntry[];
  /** Absent when there are no ships, or `--home` names a folder that holds none yet. */
  current: ShipEntry | undefined;
  /** `undefined` goes back to the current ship. */
  setFlow: (flow: Flow | undefined) => void;
}

export const ConsoleContext = createContext<ConsoleState | undefined>(undefined);
export const useConsole = () => useProvided(ConsoleContext);
