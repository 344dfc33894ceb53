import { useShip } from '@/app/context';
import { Facts, Section } from '@/components/Layout';
import { Certificate } from '@/screens/ledger/Certificate';

export const KEYSTORES: Record<string, string> = {
  keychain: 'The system keychain',
  file: 'A key file with a passphrase',
  memory: 'Memory only',
};

export function ShipSettings() {
  const { ship, entry } = useShip();
  return (
    <>
      <Section title="Storage">
        <Facts of={{ Folder: entry.home, 'Keys are kept in': KEYSTORES[ship.keystore] }} />
      </Section>
      <Certificate credential={ship.certificate} />
    </>
  );
}
