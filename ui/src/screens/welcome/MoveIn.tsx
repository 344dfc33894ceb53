import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { PathField } from '@/components/FileField';
import { useConsole } from '@/context/console';
import { useForm } from '@/lib/hooks';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';
import { Stage } from '@/parts/setup/Stage';
import { WizardStep } from '@/parts/setup/WizardStep';

export function MoveIn() {
  const { setFlow } = useConsole();
  const { values, bind } = useForm({ file: '', words: '' });
  const keystore = useKeystoreChoice();
  const move = useAction((api) => ok(api.POST('/console/move-in', { body: { ...values, ...keystore.choice } })), {
    onDone: () => setFlow(undefined),
  });
  return (
    <Stage
      aside={
        <>
          <p className="motto">The same ship, on this computer.</p>
          <p>It carries on where it stopped, with the same tokens, crew and peers. Move a file in only once.</p>
        </>
      }
    >
      <WizardStep
        title="Move a ship in"
        lead="Bring the file that “Move out…” wrote in the Settings of its old computer."
        next="Move in"
        onNext={() => move.mutate()}
        onBack={() => setFlow('welcome')}
        blocked={!values.file ? 'Choose the file first' : lacksKit(values.words) || keystore.blocked}
        busy={move.isPending}
        error={move.error}
      >
        <PathField label="Move file" {...bind('file')} />
        <KitWords {...bind('words')} />
        {keystore.fields}
      </WizardStep>
    </Stage>
  );
}
