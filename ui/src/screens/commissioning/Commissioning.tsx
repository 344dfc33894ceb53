import { Check } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { ShipId, useAction } from '@/api/hooks';
import { Choices, Input } from '@/components/Fields';
import { Loaded } from '@/components/States';
import { useConsole } from '@/context/console';
import { useForm } from '@/lib/hooks';
import { useKeystoreChoice } from '@/parts/keys/KeystoreChoice';
import { KitSheet, useFreshKit, useKitQuiz } from '@/parts/keys/Kit';
import { REACH_OPTIONS, type Reach } from '@/parts/network/reach';
import { Stage } from '@/parts/setup/Stage';
import { WizardStep } from '@/parts/setup/WizardStep';
import { CertificateStep, FirstAgentStep } from './AfterLaunch';
import { BackupStep } from './BackupStep';
import './commissioning.css';

const STEPS = [
  'Name',
  'Keys',
  'Reach',
  'Recovery kit',
  'Confirm the kit',
  'Certificate',
  'First agent',
  'Backup',
] as const;

export function Commissioning() {
  const { setFlow } = useConsole();
  const [step, setStep] = useState(0);
  const { values, bind } = useForm({ name: '', reach: 'loopback' as Reach });
  const name = values.name.trim();
  const keystore = useKeystoreChoice({ needed: step >= STEPS.indexOf('Keys') });
  const kit = useFreshKit();
  const quiz = useKitQuiz(kit.data);
  const commission = useAction(
    (api) =>
      ok(
        api.POST('/console/ships', {
          body: { name, reach: values.reach, words: kit.data?.join(' ') ?? '', ...keystore.choice },
        }),
      ),
    { onDone: () => setStep(STEPS.indexOf('Certificate')) },
  );
  const turn = { onNext: () => setStep(step + 1), onBack: () => setStep(step - 1) };

  const views = {
    Name: (
      <WizardStep
        {...turn}
        title="Name your ship"
        lead="Other captains see this name when you pair. You can rename the ship later, but its certificate keeps this name."
        onBack={() => setFlow('welcome')}
        blocked={!name && 'Give the ship a name first'}
      >
        <Input label="Ship name" autoFocus placeholder="Meridian" maxLength={64} {...bind('name')} />
      </WizardStep>
    ),
    Keys: (
      <WizardStep
        {...turn}
        title="Where to keep its keys"
        lead="The ship signs everything it sends. Its private keys are never stored in the clear."
        blocked={keystore.blocked}
      >
        {keystore.fields}
      </WizardStep>
    ),
    Reach: (
      <WizardStep
        {...turn}
        title="Who can reach it"
        lead="Two ships can pair when either can reach the other. You can change this in Settings."
      >
        <Choices label="Accept connections from" options={REACH_OPTIONS} {...bind('reach')} />
      </WizardStep>
    ),
    'Recovery kit': (
      <WizardStep
        {...turn}
        title="Keep the recovery kit"
        lead="These words bring the ship back after a lost or stolen computer, and open its backups. Nobody can show them to you again."
      >
        <Loaded from={kit}>{(words) => <KitSheet words={words} name={name} />}</Loaded>
      </WizardStep>
    ),
    'Confirm the kit': (
      <WizardStep
        {...turn}
        title="Confirm the kit"
        lead="Type three of the words from the copy that you kept."
        next="Commission"
        onNext={() => commission.mutate()}
        blocked={quiz.blocked}
        busy={commission.isPending}
        error={commission.error}
      >
        {quiz.fields}
      </WizardStep>
    ),
    Certificate: <CertificateStep onNext={turn.onNext} />,
    'First agent': <FirstAgentStep onNext={turn.onNext} />,
    Backup: <BackupStep name={name} onNext={() => setFlow(undefined)} />,
  };

  return (
    <Stage
      aside={
        <ol className="progress-steps" aria-label="Steps">
          {STEPS.map((label, place) => (
            <li key={label} aria-current={place === step && 'step'}>
              <span>{place < step ? <Check /> : place + 1}</span>
              {label}
            </li>
          ))}
        </ol>
      }
    >
      <ShipId key={step} value={commission.data?.id}>
        {views[STEPS[step] ?? 'Name']}
      </ShipId>
    </Stage>
  );
}
