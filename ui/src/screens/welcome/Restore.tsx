import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { PathField } from '@/components/FileField';
import { useConsole } from '@/context/console';
import { useForm } from '@/lib/hooks';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitWords } from '@/parts/keys/KitWords';
import { Stage } from '@/parts/setup/Stage';
import { WizardStep } from '@/parts/setup/WizardStep';

export function Restore() {
  const { setFlow } = useConsole();
  const { values, bind } = useForm({ file: '', words: '' });
  const keystore = useKeystoreChoice();
  const restore = useAction((api) => ok(api.POST('/console/restore', { body: { ...values, ...keystore.choice } })), {
    onDone: () => setFlow(undefined),
  });
  return (
    <Stage
      aside={
        <>
          <p className="motto">The same ship, with a new key.</p>
          <p>
            Its peers carry on without pairing again, and tell it what it missed. The old copy is shut out, and every
            token is void.
          </p>
        </>
      }
    >
      <WizardStep
        title="Restore a backup"
        lead="The ship stays paused until you have seen whom it would trust again."
        next="Restore"
        onNext={() => restore.mutate()}
        onBack={() => setFlow('welcome')}
        blocked={
          !values.file ? 'Choose the backup first' : !values.words.trim() ? 'Enter the kit first' : keystore.blocked
        }
        busy={restore.isPending}
        error={restore.error}
      >
        <PathField label="Backup file" {...bind('file')} />
        <KitWords {...bind('words')} />
        {keystore.fields}
      </WizardStep>
    </Stage>
  );
}
