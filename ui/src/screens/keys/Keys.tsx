import { KeyRound, LifeBuoy, RefreshCw, ShieldCheck, Ship, TriangleAlert } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { FormDialog } from '@/components/Dialog';
import { Line, Page, Section, Step } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useDialog, useNavigation } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { KEYSTORES } from '@/parts/keys/KeystoreChoice';
import { Compromises } from './Compromises';
import { RecoverDialog } from './RecoverDialog';
import { TestKit } from './TestKit';

type History = Reply<'/v1/keys'>;

const ORIGINS = {
  inception: { icon: KeyRound, how: 'Made at commissioning' },
  reinception: { icon: KeyRound, how: 'Made at a new inception' },
  rotation: { icon: RefreshCw, how: 'Made by rotation' },
  recovery: { icon: LifeBuoy, how: 'Made by recovery with the kit' },
};

export function Keys() {
  const { ship, entry } = useShip();
  const dialog = useDialog();
  const actions = (
    <CaptainOnly>
      <Button icon={ShieldCheck} onClick={() => dialog.open('test')}>
        Test my kit
      </Button>
      <Button icon={LifeBuoy} onClick={() => dialog.open('recover')}>
        Recover…
      </Button>
      <Button
        look="primary"
        icon={RefreshCw}
        blocked={ship.state !== 'active' && `The ship is ${ship.state}`}
        onClick={() => dialog.open('rotate')}
      >
        Rotate…
      </Button>
    </CaptainOnly>
  );
  return (
    <Page title="Keys" lead={`Kept in ${KEYSTORES[ship.keystore].toLowerCase()}`} actions={actions}>
      <Loaded from={useGet('/v1/keys')}>
        {(history) => (
          <>
            {history.rotation_due && (
              <Notice tone="warn" title="The signing key is over 180 days old">
                Rotating takes a moment, and peers follow by themselves.
              </Notice>
            )}
            <div className="columns wide">
              <Section title="Key history, newest first">
                <KeyLine keys={history.keys} />
              </Section>
              <Section title="Which key each peer has seen">
                <Seen peers={history.peers} />
              </Section>
            </div>
            <Compromises />
          </>
        )}
      </Loaded>
      {dialog.name === 'rotate' && <Rotate onClose={dialog.close} />}
      {dialog.name === 'test' && <TestKit onClose={dialog.close} />}
      {dialog.name === 'recover' && <RecoverDialog entry={entry} superseded={ship.superseded} onClose={dialog.close} />}
    </Page>
  );
}

function KeyLine({ keys }: { keys: History['keys'] }) {
  const { go } = useNavigation();
  return (
    <ol className="steps card padded">
      {keys
        .toSorted((a, b) => Number(b.current) - Number(a.current) || b.number - a.number)
        .map((key) => (
          <Step
            key={key.key_id}
            icon={ORIGINS[key.introduced_by].icon}
            title={
              <span className="row">
                <strong>Key {key.number}</strong>
                <Id
                  value={key.key_id}
                  onOpen={key.displaced ? undefined : () => go({ screen: 'ledger', id: String(key.ledger_index) })}
                />
              </span>
            }
            note={dotted(
              `${ORIGINS[key.introduced_by].how}, ${moment(key.created_at)}`,
              key.kit_replaced && 'the kit was replaced',
            )}
          >
            {key.current ? (
              <Badge tone="good">In use</Badge>
            ) : typeof key.compromised_after_index === 'number' ? (
              <Badge tone="bad" icon={TriangleAlert}>
                Compromised
              </Badge>
            ) : (
              <Badge>{key.displaced ? 'Displaced' : 'Retired'}</Badge>
            )}
          </Step>
        ))}
    </ol>
  );
}

function Seen({ peers }: { peers: History['peers'] }) {
  return (
    <ul className="card rows">
      {peers.map(({ did, name, seen_number, up_to_date }) => (
        <Line
          key={did}
          icon={Ship}
          title={name}
          note={dotted(
            seen_number ? `Has seen key ${seen_number}` : 'Has confirmed none of our keys',
            !up_to_date && 'catches up at the next contact',
          )}
        >
          {up_to_date ? <Badge tone="good">Up to date</Badge> : <Badge tone="warn">Behind</Badge>}
        </Line>
      ))}
      {!peers.length && <Line title="No peers yet" note="Each ship that you pair with learns the whole history." />}
    </ul>
  );
}

function Rotate({ onClose }: { onClose: () => void }) {
  const rotate = useAction((api) => ok(api.POST('/v1/keys/rotate')), {
    onDone: () => {
      toast('The ship signs with a new key');
      onClose();
    },
  });
  return (
    <FormDialog title="Rotate the signing key?" action={rotate} submit="Rotate" onClose={onClose}>
      <p>
        The present key is retired and deleted. Peers follow by themselves, and all that it signed stays valid. Your
        kit, tokens and backups are not affected.
      </p>
      <Notice>If the key may have been stolen, recover instead: a thief can rotate too.</Notice>
    </FormDialog>
  );
}
