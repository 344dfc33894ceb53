import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Item } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Notice } from '@/components/States';
import { count, optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { headline } from '@/parts/items/headline';

export function RetractDialog({ item, onClose }: { onClose: () => void; item: Item }) {
  const [reason, setReason] = useState('');
  const retract = useAction(
    (api) =>
      ok(
        api.POST('/v1/beliefs/{id}/retract', { params: { path: { id: item.id } }, body: { reason: optional(reason) } }),
      ),
    {
      onDone: ({ ships_told }) => {
        toast(`Retracted. ${count(ships_told, 'ship')} will be told.`);
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title="Retract this belief?"
      lead="Every ship that got it is told. This cannot be undone."
      action={retract}
      submit="Retract"
      danger
      onClose={onClose}
    >
      <Notice>{headline(item)}</Notice>
      <Input
        label="Reason"
        member="reason"
        placeholder="Those who got it will see it"
        value={reason}
        onChange={setReason}
      />
    </FormDialog>
  );
}
