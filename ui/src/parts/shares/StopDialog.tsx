import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { OutboxRow } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { optional } from '@/lib/text';
import { FATES } from './fates';
import { contents, previewOf } from './wording';

const VERBS = { refuse: 'Refuse', cancel: 'Cancel' };

interface Props {
  share: OutboxRow;
  how: keyof typeof VERBS;
  onClose: () => void;
}

/** Ends one of our shares before any of it has left. */
export function StopDialog({ share, how, onClose }: Props) {
  const [reason, setReason] = useState('');
  const call = { params: { path: { id: share.share_id } }, body: { reason: optional(reason) } };
  const stop = useAction((api) => ok(api.POST(`/v1/federation/outbox/{id}/${how}`, call)), { onDone: onClose });
  const isOpen = how === 'refuse' ? share.status === 'held' : share.can_cancel;
  return (
    <FormDialog
      title={`${VERBS[how]} the share to ${share.recipient_id}?`}
      lead="It will not be sent, and nobody can release it later."
      action={stop}
      submit={`${VERBS[how]} the share`}
      cancel={how === 'cancel' ? 'Keep it' : undefined}
      danger
      outdated={!isOpen && `Now: ${FATES[share.status]}.`}
      onClose={onClose}
    >
      <Facts of={{ From: share.sender_id, Holds: contents(share.payload_summary), Says: previewOf(share) }} />
      <Input
        label="Reason"
        member="reason"
        hint={`${share.sender_id} reads it. It never reaches ${share.peer_name}.`}
        value={reason}
        onChange={setReason}
      />
    </FormDialog>
  );
}
