import { useState } from 'react';
import { ok } from '@/api/client';
import { hasCode } from '@/api/errors';
import { useAction } from '@/api/hooks';
import type { Body, ShipEntry } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Checkbox, Choices, Input } from '@/components/Fields';
import { Loaded, Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitSheet, useFreshKit, useKitQuiz } from '@/parts/keys/Kit';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';
import { requireKit } from '@/parts/keys/requireKit';
import { useRecoveryOutcome } from './RecoveryOutcome';

type Recovery = Body<'/v1/keys/recover'>;

const REASONS = [
  { value: 'lost', label: 'The key is lost', hint: 'Nobody else has it. All that it signed stays valid.' },
  {
    value: 'compromised',
    label: 'Someone else may have the key',
    hint: 'Voids every token, invite and capability, and what was signed after a time that you choose.',
  },
] as const;

/** In place of the ship's own refusal, which names a flag of `qdctl`. */
const OLD_COPY = new Error('Nothing was changed. Read the warning at the top first.');

interface Props {
  entry: ShipEntry;
  /** The kit has restored or recovered the ship elsewhere. A closed ship says so only by refusing. */
  superseded?: boolean;
  onClose: () => void;
}

/** Replaces the signing key on the kit's authority. A ship that cannot be opened also gets a new key store. */
export function RecoverDialog({ entry, superseded, onClose }: Props) {
  const [closed] = useState(entry.state !== 'open');
  const [step, setStep] = useState<'kit' | 'new kit' | 'confirm'>('kit');
  const { values, bind } = useForm({
    words: '',
    reason: 'lost' as Recovery['reason'],
    safeUntil: '',
    replaceKit: false,
    takeOver: false,
  });
  const keystore = useKeystoreChoice({ needed: closed });
  const newKit = useFreshKit();
  const quiz = useKitQuiz(newKit.data);
  const [, setOutcome] = useRecoveryOutcome();
  const compromised = values.reason === 'compromised';
  const after = compromised && values.safeUntil ? new Date(values.safeUntil) : undefined;

  const testKit = useAction((api) => requireKit(api, entry, values.words), { onDone: () => setStep('new kit') });
  const recover = useAction(
    (api) => {
      const params = { path: { id: entry.id } };
      const recovery: Recovery = {
        words: values.words,
        reason: values.reason,
        after: after?.toISOString(),
        new_words: values.replaceKit ? newKit.data?.join(' ') : undefined,
        take_over: values.takeOver,
      };
      return ok(
        closed
          ? api.POST('/console/ships/{id}/recover', { params, body: { recovery, ...keystore.choice } })
          : api.POST('/console/ships/{id}/keys/recover', { params, body: recovery }),
      );
    },
    {
      onDone: (recovered) => {
        onClose();
        setOutcome({ recovered, compromised, newKit: values.replaceKit });
      },
    },
  );

  const refused = hasCode(recover.error, 'superseded');
  const takesOver = superseded === true || values.takeOver || refused;
  const unconfirmed = takesOver && !values.takeOver && 'Confirm that the other copy is to halt';
  const inFuture = after !== undefined && after > new Date() && 'That time is still to come';
  const unfinished = lacksKit(values.words) || inFuture || (closed && keystore.blocked);
  const unsaved = values.words.trim() !== '' && !recover.isPending;
  const turn = (label: string, to: typeof step, look?: 'primary') => (
    <Button look={look} onClick={() => setStep(to)}>
      {label}
    </Button>
  );
  const fields = (
    <>
      <KitWords {...bind('words')} />
      <Choices label="What happened" options={REASONS} {...bind('reason')} />
      {compromised && (
        <>
          <Input
            label="The key was surely safe until"
            type="datetime-local"
            hint="Every key used since is distrusted. Leave it empty to distrust all that the present key signed."
            problem={inFuture && `${inFuture}.`}
            {...bind('safeUntil', 'after')}
          />
          <Notice tone="warn">All agents and all other crew lose their tokens at once. You stay connected.</Notice>
        </>
      )}
      {closed && keystore.fields}
      <Checkbox label="Replace the kit too, because someone may have seen it" {...bind('replaceKit')} />
    </>
  );
  const lead = 'The ship gets a new signing key. Its identity, records and peers stay.';

  if (step === 'new kit') {
    return (
      <Dialog
        title="Keep the new kit"
        lead="The old kit will no longer recover the ship. Backups made so far will need both kits."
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
      title={`Recover ${entry.name}`}
      lead={confirming ? 'Type three words of the new kit from the copy that you kept.' : lead}
      action={goesOn ? testKit : { ...recover, error: refused ? OLD_COPY : recover.error }}
      submit={goesOn ? 'Continue' : 'Recover'}
      danger={(compromised || takesOver) && !goesOn}
      blocked={(confirming ? quiz.blocked : unfinished) || unconfirmed}
      extra={confirming && turn('Back', 'new kit')}
      unsaved={unsaved}
      onClose={onClose}
    >
      {takesOver && (
        <div className="stack tight">
          <Notice tone="bad" title="This is an old copy of the ship">
            Recovering it takes over from the copy that carries on elsewhere. That one halts, and what it has recorded
            since is not brought here.
          </Notice>
          <Checkbox label="Take over, and halt the other copy" {...bind('takeOver')} />
        </div>
      )}
      {confirming ? quiz.fields : fields}
    </FormDialog>
  );
}
