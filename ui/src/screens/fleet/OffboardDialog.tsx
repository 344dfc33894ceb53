import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Peer, Reply } from '@/api/types';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Checkbox, Input } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { LiveDeliveries } from '@/parts/withdrawals/Deliveries';

const closed = (effect: Reply<'/v1/peers/{did}/offboard'>, done = false) => ({
  [done ? 'Rejected' : 'To reject']: `${count(effect.pending_shares, 'pending share')} from it`,
  [done ? 'Cancelled' : 'To cancel']:
    `${count(effect.unsent_shares, 'unsent share')} and ${count(effect.transfers, 'transfer')}`,
  [done ? 'Stopped' : 'To stop']: effect.standing_shares > 0 && count(effect.standing_shares, 'standing share'),
  [done ? 'Revoked' : 'To revoke']: count(effect.capabilities, 'capability', 'capabilities'),
});

export function OffboardDialog({ peer, onClose }: { peer: Peer; onClose: () => void }) {
  const params = { path: { did: peer.did } };
  const preview = useGet('/v1/peers/{did}/offboard', params);
  const { values, bind } = useForm({ recall: false, withdraw: false, reason: '' });
  const takesBack = values.recall || values.withdraw;
  const body = { ...values, reason: takesBack ? optional(values.reason) : undefined };
  const offboard = useAction((api) => ok(api.POST('/v1/peers/{did}/offboard', { params, body })));
  const done = offboard.data;

  if (done) {
    return (
      <Dialog title={`${peer.name} is offboarded`} lead="It is blocked. Only withdrawals still pass." onClose={onClose}>
        <Facts
          of={{
            ...closed(done, true),
            Recalled: count(done.items_recalled, 'item'),
            Withdrawn: count(done.items_withdrawn, 'item'),
          }}
        />
        {done.withdrawal_id && <LiveDeliveries id={done.withdrawal_id} />}
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={`Offboard ${peer.name}?`}
      lead="It is blocked, and all that is open with it is closed. Unblocking it later brings none of that back."
      action={offboard}
      submit="Offboard"
      danger
      blocked={!(preview.data && preview.isFetchedAfterMount) && 'The preview has not loaded'}
      onClose={onClose}
    >
      <Loaded from={preview}>
        {(effect) => (
          <>
            <Facts of={closed(effect)} />
            <div className="stack tight">
              <Checkbox
                label={`Recall what it gave us (${count(effect.items_recalled, 'item')})`}
                {...bind('recall')}
              />
              <Checkbox
                label={`Withdraw what we gave it (${count(effect.items_withdrawn, 'item')})`}
                {...bind('withdraw')}
              />
            </div>
            <Input
              label="Reason"
              disabled={!takesBack}
              hint="For a recall or a withdrawal. Agents and other ships read it."
              {...bind('reason')}
            />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
