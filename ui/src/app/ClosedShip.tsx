import { KeyRound, Lock, TriangleAlert, UserX } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { hasCode } from '@/api/errors';
import { useAction } from '@/api/hooks';
import type { ShipEntry } from '@/api/types';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Plain } from '@/components/Plain';
import { Loading, Problem } from '@/components/States';
import { ChangeAddress } from '@/parts/ships/ChangeAddress';
import { Encrypting } from '@/parts/ships/Encrypting';
import { ForgetShip } from '@/parts/ships/ForgetShip';
import { NewCode } from '@/parts/ships/NewCode';
import { useWatchOpening } from '@/parts/ships/useWatchOpening';
import { RecoverDialog } from '@/screens/keys/RecoverDialog';

/** Whether the ship has refused our token, as it does once a captain removes us. */
export const shutOut = (error: Error | null) => hasCode(error, 'unauthorized');

/** A ship that is locked, has lost its keys, or failed to open. */
export function ClosedShip({ entry, trouble }: { entry: ShipEntry; trouble: Error | null }) {
  const [passphrase, setPassphrase] = useState('');
  const locked = entry.state === 'locked';
  const asks = (locked || entry.state === 'failed') && entry.keystore === 'file';
  const unlock = useAction((api) =>
    ok(
      api.POST('/console/ships/{id}/unlock', { params: { path: { id: entry.id } }, body: asks ? { passphrase } : {} }),
    ),
  );
  useWatchOpening(unlock.isPending);
  const [Icon, state] = shutOut(trouble)
    ? [UserX, 'no longer lets you in']
    : locked
      ? [Lock, 'is locked']
      : entry.state === 'keys_missing'
        ? [KeyRound, 'cannot find its keys']
        : [TriangleAlert, entry.kind === 'remote' ? 'cannot be reached' : 'could not be opened'];

  if (entry.encrypting) {
    return (
      <div className="empty">
        <div className="closed-form">
          <Encrypting entry={entry} />
        </div>
      </div>
    );
  }
  if (entry.state === 'opening') {
    return (
      <Loading
        text={`Reading the ship’s keys.${entry.keystore === 'keychain' ? ' The keychain may ask you first.' : ''}`}
      />
    );
  }
  return (
    <div className="empty">
      <Icon />
      <h1>
        <Plain>{entry.name}</Plain> {state}
      </h1>
      {locked && asks ? (
        <p>Enter the passphrase of its key file. Until then, peers keep what they have for it.</p>
      ) : (
        // After a failed try, the form says the same.
        !unlock.error && (
          <p>
            <Plain>{entry.problem ?? trouble?.message}</Plain>
            {shutOut(trouble) && ' Ask its captain for a new crew code.'}
          </p>
        )
      )}
      <form
        className="stack closed-form"
        onSubmit={(event) => {
          event.preventDefault();
          unlock.mutate();
        }}
      >
        {asks && (
          <Input label="Passphrase" type="password" autoFocus required value={passphrase} onChange={setPassphrase} />
        )}
        <Problem error={unlock.error} />
        <Button type="submit" look="primary" busy={unlock.isPending}>
          {locked ? 'Unlock' : 'Try again'}
        </Button>
      </form>
      {entry.kind === 'remote' && entry.state === 'open' && !shutOut(trouble) && (
        <Opener look="quiet" dialog={(close) => <ChangeAddress entry={entry} onClose={close} />}>
          Change its address…
        </Opener>
      )}
      {entry.kind === 'remote' && <NewCode />}
      {entry.home && (
        <Opener look="quiet" dialog={(close) => <RecoverDialog entry={entry} onClose={close} />}>
          Recover with the kit…
        </Opener>
      )}
      <Opener look="quiet" dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>
        Remove from this console…
      </Opener>
    </div>
  );
}
