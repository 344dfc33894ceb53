import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { useConsole } from '@/context/console';

/** Puts a removed ship back on the console's list, and shows it. */
export function useReturnShip() {
  const { setFlow } = useConsole();
  return useAction((api, id: string) => ok(api.POST('/console/ships/{id}/return', { params: { path: { id } } })), {
    toastErrors: true,
    onDone: () => setFlow(undefined),
  });
}
