import { createContext, type ReactNode } from 'react';
import type { Ship, ShipEntry } from '@/api/types';
import { useProvided } from './useProvided';

export const ShipContext = createContext<{ entry: ShipEntry; ship: Ship } | undefined>(undefined);

export function useShip() {
  const { entry, ship } = useProvided(ShipContext);
  const { role } = ship.caller;
  return { entry, ship, captain: role === 'captain', decides: role === 'captain' || role === 'reviewer' };
}

/** Hides controls that the ship would refuse to other roles. */
export function CaptainOnly({ children }: { children: ReactNode }) {
  return useShip().captain ? children : null;
}
