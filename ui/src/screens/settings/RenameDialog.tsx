import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { useShip } from '@/context/ship';

export function RenameDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState(useShip().ship.name);
  const rename = useAction((api) => ok(api.PUT('/v1/ship', { body: { name: name.trim() } })), { onDone: onClose });
  return (
    <FormDialog
      title="Rename the ship"
      lead="Its identity and certificate stay. Peers see the new name, and keep their own for it. Addresses within the ship, such as agent@ship, take the new name."
      action={rename}
      submit="Rename"
      blocked={!name.trim() && 'Give the ship a name first'}
      onClose={onClose}
    >
      <Input label="Ship name" maxLength={64} member="name" value={name} onChange={setName} />
    </FormDialog>
  );
}
