import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Body, Reply, ShipEntry } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Checkbox, Choices, Input } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { count } from '@/lib/text';
import { toast } from '@/lib/toast';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitSheet, useFreshKit, useKitQuiz } from '@/parts/keys/Kit';
import { KitWords } from '@/parts/keys/KitWords';

type Recovery = Body<'/v1/keys/recover'>;

const REASONS = [
  { value: 'lost', label: 'The key is lost', hint: 'Nobody else has it. All that it signed stays valid.' },
  {
    value: 'compromised',
    label: 'Someone else may have the key',
    hint: 'Voids every token, invite and capability, and what the key signed after a time that you choose.',
  },
] as const;

/** Replaces the signing key on the kit's authority. A ship that cannot be opened also gets a new key store. */
export function RecoverDialog({ entry, onClose }: { entry: ShipEntry; onClose: () => void }) {
  const [closed] = useState(entry.state !== 'open');
  const [step, setStep] = useState<'kit' | 'new kit' | 'confirm'>('kit');
  const { values, bind } = useForm({
    words: '',
    reason: 'lost' as Recovery['reason'],
    safeUntil: '',
    replaceKit: false,
  });
  const keystore = useKeystoreChoice();
  const newKit = useFreshKit();
  const quiz = useKitQuiz(newKit.data);
  const compromised = values.reason === 'compromised';
  const after = compromised && values.safeUntil ? new Date(values.safeUntil) : undefined;

  const recover = useAction(async (api) => {
    const recovery: Recovery = {
      words: values.words,
      reason: values.reason,
      after: after?.toISOString(),
      new_words: values.replaceKit ? newKit.data?.join(' ') : undefined,
    };
    if (!closed) return ok(api.POST('/v1/keys/recover', { body: recovery }));
    // The ship opens, which takes this dialog away with the screen under it.
    const done = await ok(
      api.POST('/console/ships/{id}/recover', {
        params: { path: { id: entry.id } },
        body: { recovery, ...keystore.choice },
      }),
    );
    toast(`${entry.name} is recovered.${done.backup ? ` A backup under the new kit is at ${done.backup}` : ''}`);
    return done;
  });

  const title = `Recover ${entry.name}`;
  const blocked = (!values.words.trim() && 'Enter the kit first') || (closed && keystore.blocked);
  const unsaved = values.words.trim() !== '' && !recover.isPending;
  const turn = (label: string, to: typeof step, look?: 'primary') => (
    <Button look={look} blocked={blocked} onClick={() => setStep(to)}>
      {label}
    </Button>
  );
  const fields = (
    <>
      <KitWords {...bind('words')} />
      <Choices label="What happened" options={REASONS} {...bind('reason')} />
      {compromised && (
        <Input
          label="The key was surely safe until"
          type="datetime-local"
          hint="Leave it empty to distrust all that the key ever signed."
          {...bind('safeUntil', 'after')}
        />
      )}
      {closed && keystore.fields}
      <Checkbox label="Replace the kit too, because someone may have seen it" {...bind('replaceKit')} />
    </>
  );
  const lead = 'The ship gets a new signing key. Its identity, records and peers stay.';

  if (recover.data)
    return <Outcome name={entry.name} done={recover.data} compromised={compromised} onClose={onClose} />;
  if (step === 'new kit') {
    return (
      <Dialog
        title="Keep the new kit"
        lead="The old kit will no longer recover the ship. Backups made so far still need it."
        unsaved={unsaved}
        onClose={onClose}
        footer={
          <>
            {turn('Back', 'kit')}
            {turn('Continue', 'confirm', 'primary')}
          </>
        }
      >
        <Loaded from={newKit}>{(words) => <KitSheet words={words} name={entry.name} did={entry.did} />}</Loaded>
      </Dialog>
    );
  }
  const confirming = step === 'confirm';
  const goesOn = values.replaceKit && !confirming;
  return (
    <FormDialog
      title={title}
      lead={confirming ? 'Type three words of the new kit from the copy that you kept.' : lead}
      action={goesOn ? { ...recover, mutate: () => setStep('new kit') } : recover}
      submit={goesOn ? 'Continue' : 'Recover'}
      danger={compromised && !goesOn}
      blocked={confirming ? quiz.blocked : blocked}
      extra={confirming && turn('Back', 'new kit')}
      unsaved={unsaved}
      onClose={onClose}
    >
      {confirming ? quiz.fields : fields}
    </FormDialog>
  );
}

interface OutcomeProps {
  name: string;
  done: Reply<'/v1/keys/recover', 'post'>;
  compromised: boolean;
  onClose: () => void;
}

function Outcome({ name, done, compromised, onClose }: OutcomeProps) {
  return (
    <Dialog title={`${name} is recovered`} lead="Peers take the new key at their next contact." onClose={onClose}>
      {compromised && (
        <Notice tone="warn">Every token is void. Give your agents new ones, and invite your crew again.</Notice>
      )}
      <Facts of={{ 'Issued again': count(done.certificates_reissued, 'certificate'), 'New backup': done.backup }} />
    </Dialog>
  );
}
