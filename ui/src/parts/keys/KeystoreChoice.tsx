import { useState } from 'react';
import { useRead } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Choices, Input } from '@/components/Fields';
import { Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';

export const KEYSTORES = {
  keychain: 'The system keychain',
  file: 'A key file with a passphrase',
  memory: 'Memory only',
};

const SHORTEST_PASSPHRASE = 8;
const DIFFERS = 'The two passphrases differ';

/** The choice between the system's keychain and a key file, for a ship's keys or a crew member's token. */
export function useKeystoreChoice({ label = 'Keep the keys in', needed = true } = {}) {
  // Trying the keychain can make it prompt, so it is tried once, and only when the choice is needed.
  const keychain = useRead(['keychain'], (api) => api.GET('/console/keychain'), needed);
  const available = keychain.error ? false : keychain.data?.available;
  const { values, bind } = useForm({ keystore: 'keychain' as 'keychain' | 'file', passphrase: '', again: '' });
  const keystore = available === false ? 'file' : values.keystore;
  const inFile = keystore === 'file';
  // What is still being typed is no mistake yet.
  const [left, setLeft] = useState(false);
  const isUnfinished = !left && values.passphrase.startsWith(values.again);
  const mistyped = values.again !== '' && values.again !== values.passphrase && !isUnfinished;

  const fields = (
    <>
      <Choices
        label={label}
        {...bind('keystore')}
        value={keystore}
        options={[
          {
            value: 'keychain',
            label: 'The system keychain',
            hint:
              available === undefined
                ? 'Trying it. It may ask you first.'
                : available
                  ? 'The ship opens when you are logged in.'
                  : 'Not available on this computer.',
            disabled: available === false,
          },
          {
            value: 'file',
            label: 'A key file with a passphrase',
            hint: 'You enter the passphrase each time the console starts.',
          },
        ]}
      />
      {available === false && (
        <Notice
          action={
            <Button compact busy={keychain.isFetching} onClick={() => void keychain.refetch()}>
              Try again
            </Button>
          }
        >
          {keychain.error?.message ?? keychain.data?.explanation}
        </Notice>
      )}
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
  );

  const tooShort =
    values.passphrase.length < SHORTEST_PASSPHRASE && `The passphrase needs ${SHORTEST_PASSPHRASE} characters or more`;
  const differs = values.passphrase !== values.again && DIFFERS;
  return {
    fields,
    choice: { keystore, passphrase: inFile ? values.passphrase : undefined },
    blocked: inFile ? tooShort || differs : !available && 'The keychain is being tried',
  };
}
