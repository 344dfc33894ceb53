import { KeyRound, Laptop } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Signing } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { CopyBlock } from '@/components/Copy';
import { FormDialog, Opener } from '@/components/Dialog';
import { TextArea } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { useSigning } from '@/parts/crew/useSigning';

const OWN_KEY = '/console/ships/{id}/own-key';

const useParams = () => ({ path: { id: useShip().entry.id } });

/** The keys with which the user signs decisions. */
export function OwnKey() {
  const signing = useSigning();
  return (
    <Section
      title="Your own key"
      aside={
        signing.data?.signs_here && (
          <Opener compact icon={Laptop} dialog={(close) => <AddKey onClose={close} />}>
            Trust another computer…
          </Opener>
        )
      }
    >
      <Loaded from={signing}>
        {(state) => (state.signs_here ? <Keys state={state} /> : <NoKeyHere state={state} />)}
      </Loaded>
    </Section>
  );
}

function Keys({ state: { keys, here } }: { state: Signing }) {
  const params = useParams();
  return (
    <div className="stack tight">
      <ul className="card rows">
        {keys.map(({ fingerprint }) => (
          <Line key={fingerprint} icon={KeyRound} title={<span className="mono">{fingerprint}</span>}>
            {fingerprint === here?.fingerprint ? (
              <>
                <Badge tone="good">Signs on this computer</Badge>
                <Confirm
                  harmless
                  verb="Replace"
                  title="Replace this computer’s key?"
                  effect="The old key signs the new one, and can then decide nothing. Approvals of yours that wait for a second person are undone."
                  call={(api) => api.POST('/console/ships/{id}/own-key/replace', { params })}
                />
              </>
            ) : (
              <Confirm
                verb="Drop"
                title="Drop this key?"
                effect={`${fingerprint} can then decide nothing. Approvals of it that wait for a second person are undone.`}
                call={(api) => api.PUT(OWN_KEY, { params, body: { drop: fingerprint } })}
              />
            )}
          </Line>
        ))}
      </ul>
      <p className="small">Give your auditor this yourself, so that they need not take the ship’s word for it.</p>
      <CopyBlock label="For your auditor" text={keys.map((key) => key.signers_line).join('\n')} />
    </div>
  );
}

function firstKeyEffect({ must_sign, role }: Signing) {
  if (must_sign)
    return 'Your earlier keys did not sign this one, and receipts and evidence will say so. Give it to your auditor.';
  const sending = role === 'captain' ? ' A share that you send and that must be held then waits for your release.' : '';
  return `From now on, a token alone cannot decide a share in your name, not even in your own scripts. This cannot be undone.${sending}`;
}

function NoKeyHere({ state }: { state: Signing }) {
  const params = useParams();
  const hasOthers = state.keys.length > 0;
  if (hasOthers && state.here) {
    return (
      <div className="stack tight">
        <Notice tone="warn" title="This computer cannot decide for you yet">
          On a computer that has a key of yours, choose “Trust another computer” and paste this. If you have lost them
          all, ask a captain to reset your keys.
        </Notice>
        <CopyBlock label="This computer’s key" text={state.here.key} />
      </div>
    );
  }
  const [title, note] = hasOthers
    ? ['Your key is on another computer', 'To decide here too, make a key and add it from there.']
    : state.must_sign
      ? ['A captain has reset your keys', 'You can decide nothing until you make a new one.']
      : ['Your decisions rest on the ship’s word', 'With a key of your own, nobody else can decide in your name.'];
  return (
    <ul className="card rows">
      <Line icon={KeyRound} title={title} note={note}>
        <Confirm
          harmless
          verb="Make my key"
          title="Make your key on this computer?"
          effect={
            hasOthers
              ? 'It signs nothing until you add it from a computer that has a key of yours.'
              : firstKeyEffect(state)
          }
          call={(api) => api.POST(OWN_KEY, { params })}
        />
      </Line>
    </ul>
  );
}

function AddKey({ onClose }: { onClose: () => void }) {
  const params = useParams();
  const [key, setKey] = useState('');
  const add = useAction((api) => ok(api.PUT(OWN_KEY, { params, body: { add: key } })), { onDone: onClose });
  return (
    <FormDialog
      title="Trust another computer"
      lead="Whoever holds that key can decide in your name. Take it only from your own screen."
      action={add}
      submit="Add key"
      blocked={!key.trim() && 'Paste the key first'}
      onClose={onClose}
    >
      <TextArea
        mono
        label="Its public key"
        member="add"
        hint="The other console shows it here, once you have made a key there."
        value={key}
        onChange={setKey}
      />
    </FormDialog>
  );
}
