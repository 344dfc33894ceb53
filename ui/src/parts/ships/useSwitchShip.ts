import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';

export function useSwitchShip(onDone?: () => void) {
  return useAction((api, id: string) => ok(api.PUT('/console/current', { body: { id } })), {
    toastErrors: true,
    onDone,
  });
}
