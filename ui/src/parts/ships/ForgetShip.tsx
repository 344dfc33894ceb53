import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { ShipEntry } from '@/api/types';
import { FormDialog } from '@/components/Dialog';

export function ForgetShip({ entry, onClose }: { entry: ShipEntry; onClose: () => void }) {
  const forget = useAction((api) => ok(api.DELETE('/console/ships/{id}', { params: { path: { id: entry.id } } })));
  return (
    <FormDialog
      title={`Remove ${entry.name} from this console?`}
      action={forget}
      submit="Remove"
      danger
      onClose={onClose}
    >
      {entry.home
        ? `The console stops running it. Its keys and its folder, ${entry.home}, stay as they are.`
        : 'The ship runs on. To connect again you need a new code from its captain.'}
    </FormDialog>
  );
}
