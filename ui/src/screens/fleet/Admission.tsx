import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Peer } from '@/api/types';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { Faults } from '@/components/Faults';
import { Choices, Input } from '@/components/Fields';
import { Detail, Section } from '@/components/Layout';
import { Notice, Problem } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { moment } from '@/lib/time';
import { NAME_HINT, TRUST_OPTIONS, type Trust } from './trust';
import { VisibleAgents } from './VisibleAgents';

function useDrop({ did }: Peer) {
  const { move } = useNavigation();
  return useAction((api) => ok(api.DELETE('/v1/peers/{did}', { params: { path: { did } } })), {
    onDone: () => move({ id: undefined }),
  });
}

/** A pairing that the other captain has called off. */
export function CalledOff({ peer }: { peer: Peer }) {
  const { captain } = useShip();
  const remove = useDrop(peer);
  const declined = peer.status === 'declined';
  return (
    <Detail
      title={declined ? `${peer.ship_name} declined to admit us` : `${peer.ship_name} no longer asks to pair`}
      lead={`We heard ${moment(peer.paired_at)}.`}
      actions={<Id value={peer.did} />}
      footer={
        captain && (
          <>
            <Problem error={remove.error} />
            <Button busy={remove.isPending} onClick={() => remove.mutate()}>
              Remove from the list
            </Button>
          </>
        )
      }
    >
      <Notice>
        {declined
          ? 'Nothing was exchanged. To try again, ask its captain for a new invite.'
          : 'Its captain gave up before it was admitted. It can join again with an invite.'}
      </Notice>
    </Detail>
  );
}

/** A pairing that is not finished: the check words, and for the inviter the decision. */
export function Admission({ peer }: { peer: Peer }) {
  const { captain } = useShip();
  const { values, bind } = useForm({
    name: peer.name,
    trust: 'probation' as Trust,
    visible_agents: null as string[] | null,
  });
  const params = { path: { did: peer.did } };
  const admit = useAction((api) =>
    ok(api.POST('/v1/peers/{did}/admit', { params, body: { ...values, name: values.name.trim() } })),
  );
  const decline = useDrop(peer);
  const deciding = captain && peer.awaits_us;
  // A ship that joins again brings other words, for which the earlier comparison does not vouch.
  const [compared, setCompared] = useState(peer.check_words);
  const newWords = deciding && compared !== peer.check_words;

  return (
    <Faults error={admit.error}>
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
                  blocked={newWords ? 'Compare the new words first' : !values.name.trim() && 'Give the ship a name'}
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
        {newWords && (
          <Notice
            tone="warn"
            title="The words changed while you were reading"
            action={
              <Button compact onClick={() => setCompared(peer.check_words)}>
                I have compared these
              </Button>
            }
          >
            <span role="status">The ship has asked again. Read the new words to the other captain.</span>
          </Notice>
        )}
        <Notice>
          If their screen shows other words, someone else has used the invite. Stop here and start again with a new one.
        </Notice>
        {peer.link.problem && <Notice tone="warn">{peer.link.problem.message}</Notice>}
        {deciding && (
          <>
            <Input label="Name" hint={NAME_HINT} {...bind('name')} />
            <Choices label="Trust" options={TRUST_OPTIONS} {...bind('trust')} />
            <VisibleAgents {...bind('visible_agents')} />
          </>
        )}
      </Detail>
    </Faults>
  );
}
