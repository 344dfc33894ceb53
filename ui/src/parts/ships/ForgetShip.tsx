import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { ShipEntry } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Plain } from '@/components/Plain';
import { toast } from '@/lib/toast';
import { useReturnShip } from './useReturnShip';

export function ForgetShip({ entry: { id, name, home }, onClose }: { entry: ShipEntry; onClose: () => void }) {
  const putBack = useReturnShip();
  const forget = useAction((api) => ok(api.DELETE('/console/ships/{id}', { params: { path: { id } } })), {
    onDone: () => toast(`${name} is removed`, 'good', { label: 'Undo', run: () => putBack.mutate(id) }),
  });
  return (
    <FormDialog title={`Remove ${name} from this console?`} action={forget} submit="Remove" danger onClose={onClose}>
      <p>
        <Plain>
          {home
            ? `The console stops running it. Its keys and its folder, ${home}, stay as they are.`
            : 'The ship runs on, and you stay in its crew.'}
        </Plain>
      </p>
      <p>You can put it back from “Add a ship”.</p>
    </FormDialog>
  );
}
