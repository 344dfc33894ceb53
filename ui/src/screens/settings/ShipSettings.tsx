import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Facts, Line, Section } from '@/components/Layout';
import { useDialog } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { KEYSTORES } from '@/parts/keys/KeystoreChoice';
import { Certificate } from '@/parts/ledger/Certificate';
import { ForgetShip } from '@/parts/ships/ForgetShip';
import { MoveOutDialog } from './MoveOutDialog';
import { RenameDialog } from './RenameDialog';
import { ResetDialog } from './ResetDialog';

export function ShipSettings() {
  const { ship, entry } = useShip();
  const dialog = useDialog();
  const blocked = ship.state !== 'active' && `The ship is ${ship.state}`;
  return (
    <>
      <Section title="Storage">
        <Facts of={{ Folder: entry.home, Address: entry.url, 'Keys are kept in': KEYSTORES[ship.keystore] }} />
      </Section>
      <Certificate credential={ship.certificate} />
      <ul className="card rows">
        <Line title="Rename the ship" note={`Crew and peers see it as ${ship.name}.`}>
          <Button blocked={blocked} onClick={() => dialog.open('rename')}>
            Rename…
          </Button>
        </Line>
        {entry.kind !== 'practice' && (
          <>
            <Line title="Move to another computer" note="It carries on there with the same tokens, crew and peers.">
              <Button blocked={blocked} onClick={() => dialog.open('move')}>
                Move out…
              </Button>
            </Line>
            <Line title="Remove from this console" note="Nothing is deleted.">
              <Opener dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>Remove…</Opener>
            </Line>
          </>
        )}
        <Line
          title="Reset the ship"
          note="Erases all knowledge, rules, objects and grants. The ledger, log and peers stay."
        >
          <Opener dialog={(close) => <ResetDialog onClose={close} />}>Reset…</Opener>
        </Line>
      </ul>
      {dialog.name === 'rename' && <RenameDialog onClose={dialog.close} />}
      {dialog.name === 'move' && entry.kind !== 'practice' && <MoveOutDialog onClose={dialog.close} />}
    </>
  );
}
