import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { useShip } from '@/app/context';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { toast } from '@/components/Toasts';
import { count } from '@/lib/text';

export function ResetDialog({ onClose }: { onClose: () => void }) {
  const { name } = useShip().ship;
  const [confirm, setConfirm] = useState('');
  const effect = useGet('/v1/ship/reset');
  const reset = useAction((api) => ok(api.POST('/v1/ship/reset', { body: { confirm } })), {
    onDone: () => {
      toast(`${name} was reset`);
      onClose();
    },
  });
  const blocked = effect.data?.open_transfers
    ? 'Finish or cancel the open transfers first'
    : confirm.trim() !== name && 'Type the ship’s name first';
  return (
    <FormDialog
      title={`Reset ${name}?`}
      lead="This cannot be undone, except from a backup."
      action={reset}
      submit="Reset"
      danger
      blocked={blocked}
      onClose={onClose}
    >
      <Loaded from={effect}>
        {({ beliefs, events, policies, pending_shares, queued_shares }) => (
          <Facts
            of={{
              Erased: `${count(beliefs, 'belief')} and ${count(events, 'event')}`,
              Cleared: `${count(policies, 'policy', 'policies')}, the Standing Orders and other settings`,
              Rejected: count(pending_shares, 'pending share'),
              'Never sent': count(queued_shares, 'queued share'),
              Kept: 'Identity, ledger, log, receipts, agents, crew, peers, network and backups',
            }}
          />
        )}
      </Loaded>
      <Input label={`Type ${name} to confirm`} value={confirm} onChange={setConfirm} />
    </FormDialog>
  );
}
