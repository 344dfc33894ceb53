import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { SentShare, SharePreview } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { count, optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { Disclosure } from '@/parts/shares/Disclosure';
import { FATES } from '@/parts/shares/fates';
import { WithheldSupport } from '@/parts/shares/WithheldSupport';

/** What was on screen when the reviewer asked to release it. Nothing else is released. */
export interface Release {
  share: SentShare;
  withheld: string[];
  preview: SharePreview;
}

function news(before: SentShare, now: SentShare): string | false {
  if (now.status !== 'held') return now.share ? 'It has been released.' : `Now: ${FATES[now.status]}.`;
  if (now.approved_by.length !== before.approved_by.length) return `${now.approved_by.join(' and ')} approved it.`;
  if (now.finding_count !== before.finding_count) return `The scan now has ${count(now.finding_count, 'finding')}.`;
  if (now.hold !== before.hold) return `Now: ${now.hold ?? ''}.`;
  return now.cannot_release ?? false;
}

export function ReleaseDialog({ asked, now, onClose }: { asked: Release; now: SentShare; onClose: () => void }) {
  const { share, withheld, preview } = asked;
  const [reason, setReason] = useState('');
  const call = { params: { path: { id: share.share_id } }, body: { withhold: withheld, reason: optional(reason) } };
  const release = useAction((api) => ok(api.POST('/v1/federation/outbox/{id}/release', call)), {
    onDone: ({ status }) => {
      toast(status === 'held' ? 'Approved. It waits for a second person.' : `Released to ${share.recipient_id}`);
      onClose();
    },
  });
  const isFirst = preview.status === 'held';
  const verb = isFirst ? 'Approve' : 'Release';

  return (
    <FormDialog
      wide
      title={`${verb} the share of ${share.sender_id} to ${share.recipient_id}?`}
      lead={
        isFirst
          ? 'It needs two people. It leaves once a second has released it, and what you withhold stays withheld.'
          : 'It leaves at once, and what is sent cannot be fetched back.'
      }
      action={release}
      submit={withheld.length ? `${verb} with ${withheld.length.toLocaleString('en')} withheld` : verb}
      outdated={news(share, now)}
      onClose={onClose}
    >
      <Input
        label="Note"
        member="reason"
        hint={`Optional. It goes into the receipt, and never to ${share.peer_name}.`}
        value={reason}
        onChange={setReason}
      />
      <Disclosure title={`All that will leave, to ${preview.workspace} / ${preview.scope}`} share={preview} />
      <WithheldSupport preview={preview} />
    </FormDialog>
  );
}
