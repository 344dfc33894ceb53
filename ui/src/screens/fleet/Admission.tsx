import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Peer } from '@/api/types';
import { useNavigation, useShip } from '@/app/context';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { Choices, Input } from '@/components/Fields';
import { Detail, Section } from '@/components/Layout';
import { Notice, Problem } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { NAME_HINT, TRUST_OPTIONS, type Trust } from './trust';

/** A pairing that is not finished: the check words, and for the inviter the decision. */
export function Admission({ peer }: { peer: Peer }) {
  const { captain } = useShip();
  const { move } = useNavigation();
  const { values, bind } = useForm({ name: peer.name, trust: 'probation' as Trust });
  const params = { path: { did: peer.did } };
  const admit = useAction((api) =>
    ok(api.POST('/v1/peers/{did}/admit', { params, body: { ...values, name: values.name.trim() } })),
  );
  const decline = useAction((api) => ok(api.DELETE('/v1/peers/{did}', { params })), {
    onDone: () => move({ id: undefined }),
  });
  const deciding = captain && peer.awaits_us;

  return (
    <Detail
      title={peer.awaits_us ? `${peer.ship_name} asks to pair` : `Waiting for ${peer.ship_name} to admit us`}
      lead="Read the words to the other captain, by phone or in person."
      actions={<Id value={peer.did} />}
      footer={
        captain && (
          <>
            <Problem error={admit.error ?? decline.error} />
            <Button busy={decline.isPending} onClick={() => decline.mutate()}>
              {deciding ? 'Decline' : 'Give up'}
            </Button>
            {deciding && (
              <Button
                look="primary"
                busy={admit.isPending}
                blocked={!values.name.trim() && 'Give the ship a name'}
                onClick={() => admit.mutate()}
              >
                The words match: admit
              </Button>
            )}
          </>
        )
      }
    >
      <Section title="Check words">
        <ol className="check-words" aria-label="Check words">
          {peer.check_words.split(' ').map((word, place) => (
            <li key={place} className="card">
              {word}
            </li>
          ))}
        </ol>
      </Section>
      <Notice>
        If their screen shows other words, someone else has used the invite. Stop here and start again with a new one.
      </Notice>
      {peer.link.problem && <Notice tone="warn">{peer.link.problem.message}</Notice>}
      {deciding && (
        <>
          <Input label="Name" hint={NAME_HINT} {...bind('name')} />
          <Choices label="Trust" options={TRUST_OPTIONS} {...bind('trust')} />
        </>
      )}
    </Detail>
  );
}
