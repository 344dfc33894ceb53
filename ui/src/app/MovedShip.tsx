import { Truck } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { ShipEntry } from '@/api/types';
import { CopyBlock } from '@/components/Copy';
import { FormDialog, Opener } from '@/components/Dialog';
import { Checkbox, Input } from '@/components/Fields';
import { Plain } from '@/components/Plain';
import { Notice } from '@/components/States';
import { ForgetShip } from '@/parts/ships/ForgetShip';
import { useMoveFile } from '@/parts/ships/useMoveFile';

/** The folder that a ship has left for another computer. */
export function MovedShip({ entry }: { entry: ShipEntry }) {
  const [file] = useMoveFile();
  return (
    <div className="empty">
      <Truck />
      <h1>
        <Plain>{entry.name}</Plain> has moved out
      </h1>
      <p>It no longer runs here. Take its file and its kit to the other computer, and choose “Move a ship in” there.</p>
      {file && (
        <div className="closed-form">
          <CopyBlock label="Move file" text={file} />
        </div>
      )}
      <Opener look="quiet" dialog={(close) => <Stay entry={entry} onClose={close} />}>
        Stay on this computer…
      </Opener>
      <Opener look="quiet" dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>
        Remove from this console…
      </Opener>
    </div>
  );
}

function Stay({ entry, onClose }: { entry: ShipEntry; onClose: () => void }) {
  const [passphrase, setPassphrase] = useState('');
  const [unused, setUnused] = useState(false);
  const [, setMoveFile] = useMoveFile();
  const asks = entry.keystore === 'file';
  const stay = useAction(
    (api) =>
      ok(
        api.POST('/console/ships/{id}/stay', { params: { path: { id: entry.id } }, body: asks ? { passphrase } : {} }),
      ),
    { onDone: () => setMoveFile(undefined) },
  );
  return (
    <FormDialog
      title={`Keep ${entry.name} on this computer?`}
      action={stay}
      submit="Stay"
      danger
      blocked={!unused && 'Confirm that the file was never moved in'}
      onClose={onClose}
    >
      <Notice tone="warn" title="Only if the file was never moved in">
        Otherwise two copies sign as one ship, and it halts until you recover it. Delete the file afterwards.
      </Notice>
      <Checkbox label="The file was never moved in" value={unused} onChange={setUnused} />
      {asks && <Input label="Passphrase" type="password" required value={passphrase} onChange={setPassphrase} />}
    </FormDialog>
  );
}
