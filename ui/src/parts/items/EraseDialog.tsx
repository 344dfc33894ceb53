import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Notice } from '@/components/States';
import { toast } from '@/lib/toast';

export function EraseDialog({
  of,
  id,
  text,
  onClose,
}: {
  onClose: () => void;
  of: 'item' | 'share';
  id: string;
  text: string;
}) {
  const erase = useAction(
    (api) =>
      ok(
        api.POST(of === 'item' ? '/v1/items/{id}/erase' : '/v1/federation/inbox/{id}/erase', {
          params: { path: { id } },
        }),
      ),
    {
      erases: true,
      onDone: () => {
        toast('Erased from this ship');
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title={of === 'item' ? 'Erase this item?' : 'Erase all that this share holds?'}
      lead="Its text leaves this ship’s folder for good. Its hash stays, so the log still verifies."
      action={erase}
      submit="Erase"
      danger
      onClose={onClose}
    >
      <Notice>{text}</Notice>
      <p>Backups made before now, and peers that have it, keep their copies.</p>
    </FormDialog>
  );
}
