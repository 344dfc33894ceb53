import { useGet } from '@/api/hooks';
import { useShip } from '@/context/ship';

/** The user's own keys on the open ship, and the one on this computer. An auditor decides nothing, and has none. */
export function useSigning() {
  const { entry, decides } = useShip();
  return useGet('/console/ships/{id}/own-key', { path: { id: entry.id } }, { enabled: decides });
}
