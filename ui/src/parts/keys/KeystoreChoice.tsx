import { useState } from 'react';
import { useGet } from '@/api/hooks';
import { Choices, Input } from '@/components/Fields';
import { Loaded, Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';

export const KEYSTORES = {
  keychain: 'The system keychain',
  file: 'A key file with a passphrase',
  memory: 'Memory only',
};

const SHORTEST_PASSPHRASE = 8;
const DIFFERS = 'The two passphrases differ';

/** The choice between the system's keychain and a key file, for a ship's keys or a crew member's token. */
export function useKeystoreChoice(label = 'Keep the keys in') {
  const keychain = useGet('/console/keychain');
  const { values, bind } = useForm({ keystore: 'keychain' as 'keychain' | 'file', passphrase: '', again: '' });
  const keystore = keychain.data?.available ? values.keystore : 'file';
  const inFile = keystore === 'file';
  // What is still being typed is no mistake yet.
  const [left, setLeft] = useState(false);
  const isUnfinished = !left && values.passphrase.startsWith(values.again);
  const mistyped = values.again !== '' && values.again !== values.passphrase && !isUnfinished;

  const fields = (
    <Loaded from={keychain}>
      {({ available, explanation }) => (
        <>
          {!available && <Notice>{explanation}</Notice>}
          <Choices
            label={label}
            {...bind('keystore')}
            value={keystore}
            options={[
              {
                value: 'keychain',
                label: 'The system keychain',
                hint: available ? 'The ship opens when you are logged in.' : 'Not available on this computer.',
                disabled: !available,
              },
              {
                value: 'file',
                label: 'A key file with a passphrase',
                hint: 'You enter the passphrase each time the console starts.',
              },
            ]}
          />
          {inFile && (
            <div className="columns">
              <Input
                label="Passphrase"
                type="password"
                hint={`At least ${SHORTEST_PASSPHRASE} characters.`}
                {...bind('passphrase')}
              />
              <Input
                label="Passphrase again"
                type="password"
                problem={mistyped && `${DIFFERS}.`}
                {...bind('again')}
                onBlur={() => setLeft(true)}
              />
            </div>
          )}
        </>
      )}
    </Loaded>
  );

  const tooShort =
    values.passphrase.length < SHORTEST_PASSPHRASE && `The passphrase needs ${SHORTEST_PASSPHRASE} characters or more`;
  const differs = values.passphrase !== values.again && DIFFERS;
  return {
    fields,
    choice: { keystore, passphrase: inFile ? values.passphrase : undefined },
    blocked: keychain.data ? inFile && (tooShort || differs) : 'Looking for a keychain',
  };
}
