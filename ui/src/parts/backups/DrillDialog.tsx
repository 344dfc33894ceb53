import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Id } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { PathField } from '@/components/FileField';
import { Facts } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { count } from '@/lib/text';
import { moment } from '@/lib/time';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';

interface Props {
  file?: string;
  words?: string;
  /** A second kit to try. */
  otherWords?: string;
  /** The open ship that the backup is expected to be of. */
  did?: string;
  onClose: () => void;
}

/** Opens a backup with the kit, as a restore would, and says what it holds. */
export function DrillDialog({ file = '', words = '', otherWords, did, onClose }: Props) {
  const { values, bind } = useForm({ file, words });
  const drill = useAction(async (api) => {
    const backup = await ok(api.POST('/console/drill', { body: { ...values, other_words: otherWords } }));
    const kit = backup.did === did && (await ok(api.POST('/v1/keys/test', { body: { words: values.words } })));
    return { ...backup, isOldKit: kit && !kit.valid };
  });
  if (drill.data) return <Contents of={drill.data} did={did} onClose={onClose} />;
  return (
    <FormDialog
      title="Test a backup"
      lead="Opens the file with your kit and checks it, as a restore would. Nothing changes."
      action={drill}
      submit="Test"
      blocked={!values.file ? 'Choose the backup first' : lacksKit(values.words)}
      onClose={onClose}
    >
      <PathField label="Backup file" {...bind('file')} />
      <KitWords {...bind('words')} />
    </FormDialog>
  );
}

function Contents({
  of: backup,
  did,
  onClose,
}: Props & { of: Reply<'/console/drill', 'post'> & { isOldKit: boolean } }) {
  return (
    <Dialog title={`What the ${backup.is_move ? 'move file' : 'backup'} holds`} onClose={onClose}>
      <Notice tone="good">The kit opens it, and it is sound.</Notice>
      {did && did !== backup.did && <Notice tone="warn">It is of another ship, and cannot bring back this one.</Notice>}
      {backup.isOldKit && (
        <Notice tone="warn">That kit has been replaced, so a restore needs the newest kit too.</Notice>
      )}
      {backup.was_halted && (
        <Notice tone="warn">A halted copy made it, so it may lack the ship’s later records.</Notice>
      )}
      {backup.is_move && <Notice>A ship moved out into this file. Use “Move a ship in” to carry on from it.</Notice>}
      <Facts
        of={{
          Ship: backup.name,
          Identity: <Id value={backup.did} />,
          'Last entry': moment(backup.made_at),
          Knowledge: `${count(backup.beliefs, 'belief')}, ${count(backup.events, 'event')}`,
          Aboard: `${count(backup.agents, 'agent')}, ${count(backup.crew, 'crew member')}`,
          Peers: backup.peers,
          Decisions: `${count(backup.receipts, 'receipt')}, ${count(backup.pending_shares, 'pending share')}`,
          Log: count(backup.log_size, 'entry', 'entries'),
        }}
      />
    </Dialog>
  );
}
