import { use } from 'react';
import { ok } from '@/api/client';
import { ShipId, useAction } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Notice } from '@/components/States';
import { forgetKept } from '@/components/useKept';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { LiveDeliveries } from '@/parts/withdrawals/Deliveries';
import { isErasable, Kept, Places, Tally } from './Places';

const BACKUPS = 'Backups and exports made before now keep their copies.';

/** The phrase lives in this dialog's state alone. Even the preview is an action, so that no query's key holds it. */
export function EraseSubject({ onClose }: { onClose: () => void }) {
  const ship = use(ShipId);
  const { move } = useNavigation();
  const { values, bind } = useForm({ text: '', reason: '' });
  const asked = { text: values.text.trim(), reason: optional(values.reason) };
  // What is erased is what was previewed, whatever was typed while the preview ran.
  const preview = useAction(async (api) => ({
    body: asked,
    places: await ok(api.POST('/v1/erasures/preview', { body: asked })),
  }));
  const erase = useAction((api, body: typeof asked) => ok(api.POST('/v1/erasures', { body })), {
    erases: true,
    onDone: ({ withdrawal_id }, { text }) => {
      forgetKept(ship, text);
      move({ id: withdrawal_id ?? undefined });
    },
  });

  if (erase.data) {
    return (
      <Dialog key="result" wide title="The subject is erased" lead={BACKUPS} onClose={onClose}>
        <Tally places={erase.data} />
        <Kept places={erase.data} />
        {erase.data.withdrawal_id && <LiveDeliveries id={erase.data.withdrawal_id} />}
      </Dialog>
    );
  }
  if (preview.data) {
    const { body, places } = preview.data;
    const back = () => {
      preview.reset();
      erase.reset();
    };
    return (
      <FormDialog
        key="preview"
        wide
        title={`Erase all that holds “${body.text}”?`}
        lead={`Each item is erased whole, as is any that has come since this search. This cannot be undone. ${BACKUPS}`}
        action={{ ...erase, mutate: () => erase.mutate(body) }}
        submit="Erase"
        danger
        blocked={!isErasable(places) && 'There is nothing to erase'}
        extra={
          <Button blocked={erase.isPending && 'The erasure is under way'} onClick={back}>
            Back
          </Button>
        }
        onClose={onClose}
      >
        {isErasable(places) ? <Tally places={places} /> : <Notice>Nothing that can be erased holds it.</Notice>}
        <Kept places={places} />
        <Places places={places} />
      </FormDialog>
    );
  }
  return (
    <FormDialog
      title="Erase a subject"
      lead="First you see every place that holds it. The record of the erasure does not hold the phrase."
      action={preview}
      submit="Preview"
      blocked={!asked.text && 'Give a name or phrase first'}
      onClose={onClose}
    >
      <Input label="Name or phrase" hint="It is found as whole words, in any case." {...bind('text')} />
      <Input
        label="Reason"
        placeholder="Optional, such as a case number"
        hint="Agents and the ships that are asked read it, so it must not hold the phrase."
        {...bind('reason')}
      />
    </FormDialog>
  );
}
