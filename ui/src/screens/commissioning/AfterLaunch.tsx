import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { Input } from '@/components/Fields';
import { Loaded } from '@/components/States';
import { TokenSheet } from '@/parts/agents/TokenSheet';
import { Certificate } from '@/parts/ledger/Certificate';
import { WizardStep, type Turn } from '@/parts/setup/WizardStep';

export function CertificateStep({ onNext }: Turn) {
  return (
    <Loaded from={useGet('/v1/ship')}>
      {(ship) => (
        <WizardStep
          title={`${ship.name} is commissioned`}
          lead="This signed certificate is the first block of the ship’s ledger."
          onNext={onNext}
        >
          <Certificate credential={ship.certificate} />
        </WizardStep>
      )}
    </Loaded>
  );
}

export function FirstAgentStep({ onNext }: Turn) {
  const [name, setName] = useState('');
  const add = useAction((api) => ok(api.POST('/v1/agents', { body: { name: name.trim() } })));

  if (add.data) {
    return (
      <WizardStep
        title={`${name} is aboard`}
        lead="Give this token to the program that acts as the agent."
        onNext={onNext}
      >
        <TokenSheet token={add.data.token} />
      </WizardStep>
    );
  }
  return (
    <WizardStep
      title="Add the first agent"
      lead="An agent is a program of yours that records beliefs and receives shares. It gets its own identity and token."
      next="Add agent"
      back="Skip for now"
      onBack={onNext}
      onNext={() => add.mutate()}
      blocked={!name.trim() && 'Give the agent a name first'}
      busy={add.isPending}
      error={add.error}
    >
      <Input label="Agent name" autoFocus placeholder="ledger-keeper" value={name} onChange={setName} />
    </WizardStep>
  );
}
