import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { count } from '@/lib/text';
import { toast } from '@/lib/toast';

function listed(...parts: (string | false)[]): string {
  const text = parts.filter(Boolean).join(', ');
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function ResetDialog({ onClose }: { onClose: () => void }) {
  const { name } = useShip().ship;
  const { go } = useNavigation();
  const [confirm, setConfirm] = useState('');
  const effect = useGet('/v1/ship/reset');
  const reset = useAction((api) => ok(api.POST('/v1/ship/reset', { body: { confirm } })), {
    onDone: () => {
      toast(`${name} was reset`);
      onClose();
    },
  });
  const transfers = effect.data?.open_transfers ?? 0;
  const blocked = transfers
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
      {transfers > 0 && (
        <Notice
          tone="warn"
          action={
            <Button compact onClick={() => go({ screen: 'transfers' })}>
              Open Transfers
            </Button>
          }
        >
          {`The ship cannot be reset while it has ${count(transfers, 'open transfer')}.`}
        </Notice>
      )}
      <Loaded from={effect}>
        {(goes) => (
          <Facts
            of={{
              Erased: `${count(goes.beliefs, 'belief')} and ${count(goes.events, 'event')}`,
              Removed: listed(
                goes.policies > 0 && count(goes.policies, 'policy', 'policies'),
                goes.team_workspaces > 0 && count(goes.team_workspaces, 'team'),
                goes.standing_shares > 0 && count(goes.standing_shares, 'standing share'),
                goes.objects > 0 && count(goes.objects, 'object'),
                goes.outside_agents > 0 && count(goes.outside_agents, 'outside agent'),
                goes.adoptions > 0 && count(goes.adoptions, 'catalog adoption'),
                goes.oip_contacts > 0 && count(goes.oip_contacts, 'pinned OIP contact'),
                goes.trusted_roots && 'the roots trusted for time stamps',
              ),
              Revoked: goes.capabilities > 0 && count(goes.capabilities, 'capability', 'capabilities'),
              'Turned off': listed(goes.time_stamps && 'time stamps', goes.published && 'OIP, A2A and ARD'),
              'Standing Orders': goes.standing_orders && 'Back to Clean Room for every peer',
              Rejected: goes.pending_shares > 0 && count(goes.pending_shares, 'pending share'),
              Cancelled: listed(
                goes.queued_shares > 0 && count(goes.queued_shares, 'undelivered share'),
                goes.held_shares > 0 && count(goes.held_shares, 'held share'),
              ),
              Kept: 'Identity, ledger, log, receipts, agents, crew, peers, network, scan settings, alerts and backups',
            }}
          />
        )}
      </Loaded>
      <Input label={`Type ${name} to confirm`} value={confirm} onChange={setConfirm} />
    </FormDialog>
  );
}
