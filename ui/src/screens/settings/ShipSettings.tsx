import { Opener } from '@/components/Dialog';
import { Facts, Line, Section } from '@/components/Layout';
import { useShip } from '@/context/ship';
import { KEYSTORES } from '@/parts/keys/KeystoreChoice';
import { Certificate } from '@/parts/ledger/Certificate';
import { ForgetShip } from '@/parts/ships/ForgetShip';
import { ResetDialog } from './ResetDialog';

export function ShipSettings() {
  const { ship, entry } = useShip();
  return (
    <>
      <Section title="Storage">
        <Facts of={{ Folder: entry.home, 'Keys are kept in': KEYSTORES[ship.keystore] }} />
      </Section>
      <Certificate credential={ship.certificate} />
      <ul className="card rows">
        {entry.kind !== 'practice' && (
          <Line title="Remove from this console" note="Nothing is deleted.">
            <Opener dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>Remove…</Opener>
          </Line>
        )}
        <Line
          title="Reset the ship"
          note="Erases all knowledge, rules, objects and grants. The ledger, log and peers stay."
        >
          <Opener dialog={(close) => <ResetDialog onClose={close} />}>Reset…</Opener>
        </Line>
      </ul>
    </>
  );
}
