import { ShieldCheck } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Opener } from '@/components/Dialog';
import { PathField } from '@/components/FileField';
import { Fold } from '@/components/Fold';
import { useConsole } from '@/context/console';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { DrillDialog } from '@/parts/backups/DrillDialog';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';
import { Stage } from '@/parts/setup/Stage';
import { WizardStep } from '@/parts/setup/WizardStep';

export function Restore() {
  const { setFlow } = useConsole();
  const { values, bind } = useForm({ file: '', words: '', other_words: '' });
  const keystore = useKeystoreChoice();
  const body = { ...values, other_words: optional(values.other_words), ...keystore.choice };
  const restore = useAction((api) => ok(api.POST('/console/restore', { body })), { onDone: () => setFlow(undefined) });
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
        blocked={!values.file ? 'Choose the backup first' : lacksKit(values.words) || keystore.blocked}
        busy={restore.isPending}
        error={restore.error}
        extra={
          <Opener
            icon={ShieldCheck}
            dialog={(close) => (
              <DrillDialog file={values.file} words={values.words} otherWords={body.other_words} onClose={close} />
            )}
          >
            Only test it…
          </Opener>
        }
      >
        <PathField label="Backup file" {...bind('file')} />
        <KitWords {...bind('words')} />
        <Fold title="The kit was replaced after this backup" inUse={false}>
          <p className="small">Give both kits, in either order. The old one opens the backup, and the new one signs.</p>
          <KitWords label="The other kit" fileLabel="The other kit’s file" {...bind('other_words')} />
        </Fold>
        {keystore.fields}
      </WizardStep>
    </Stage>
  );
}
