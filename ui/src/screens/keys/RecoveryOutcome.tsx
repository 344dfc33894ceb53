import { Download } from 'lucide-react';
import type { Reply, ShipEntry } from '@/api/types';
import { Button } from '@/components/Button';
import { CopyBlock } from '@/components/Copy';
import { Dialog } from '@/components/Dialog';
import { Facts } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useKept } from '@/components/useKept';
import { count, listed } from '@/lib/text';
import { useSaveBackup } from '@/parts/backups/useSaveBackup';

interface Outcome {
  recovered: Reply<'/v1/keys/recover', 'post'>;
  compromised: boolean;
  newKit: boolean;
}

/** It outlasts the recovery's dialog, which goes with its screen when a closed ship opens or a token is replaced. */
export const useRecoveryOutcome = () => useKept<Outcome | undefined>('recovery', undefined);

/** What a recovery did, and what it leaves to the captain. */
export function RecoveryOutcome({ entry }: { entry: ShipEntry }) {
  const [outcome, setOutcome] = useRecoveryOutcome();
  return outcome && <Report entry={entry} {...outcome} onClose={() => setOutcome(undefined)} />;
}

interface ReportProps extends Outcome {
  entry: ShipEntry;
  onClose: () => void;
}

function Report({ entry: { name, url }, recovered, compromised, newKit, onClose }: ReportProps) {
  const save = useSaveBackup(name);
  const { agents_needing_tokens: agents, token, pin } = recovered;
  const backup = save.data ?? (recovered.backup_is_elsewhere ? recovered.backup : undefined);
  const needsBackup = newKit && !backup;
  const backupStep = (
    <>
      <Button onClick={onClose}>Later</Button>
      <Button look="primary" icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
        Save a backup…
      </Button>
    </>
  );
  return (
    <Dialog
      title={`${name} is recovered`}
      lead="Peers take the new key at their next contact."
      footer={needsBackup ? backupStep : undefined}
      onClose={onClose}
    >
      {token && (
        <>
          <Notice tone="bad" title="This console could not keep your new token">
            Copy these now: they are shown once, and your old token is void. Given as its --url and --token, they let
            qdctl make you a new crew code.
          </Notice>
          {url && pin && <CopyBlock label="Address" text={`${url}#${pin}`} />}
          <CopyBlock label="Token" text={token} />
        </>
      )}
      {needsBackup && (
        <Notice tone="warn" title="Now save a backup away from the ship’s computer">
          The only backup under the new kit lies in the ship’s own folder, and would be lost with it. Older backups
          restore only with both kits, so keep the old one until then.
        </Notice>
      )}
      {compromised && (
        <Notice tone="warn" title="Every other token is void">
          {`${agents.length ? `Give ${listed(agents)} ${agents.length > 1 ? 'new tokens' : 'a new token'} in Agents. ` : ''}Invite the rest of your crew again in Access.`}
        </Notice>
      )}
      <Facts of={{ 'Issued again': count(recovered.certificates_reissued, 'certificate'), 'New backup': backup }} />
    </Dialog>
  );
}
