import { Archive, ArchiveRestore, Download, ShieldCheck } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { Line, Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { useDialog } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { DrillDialog } from '@/parts/backups/DrillDialog';
import { useSaveBackup } from '@/parts/backups/useSaveBackup';
import { CameAgain, lostShares } from '@/parts/restore/CameAgain';

export function BackupSettings() {
  const { ship, entry } = useShip();
  const dialog = useDialog();
  const download = useSaveBackup(ship.name);
  const report = useGet('/v1/ship/restore').data;
  return (
    <Loaded from={useGet('/v1/settings/backups')}>
      {(backups) => (
        <>
          {backups.problem && (
            <Notice tone="bad" title="The last scheduled backup failed">
              {backups.problem}
            </Notice>
          )}
          {backups.folder && ship.state !== 'active' && (
            <Notice tone="warn">{`No scheduled backups are made while the ship is ${ship.state}.`}</Notice>
          )}
          {backups.predates_kit && (
            <Notice tone="warn" title="The new kit has no backup yet">
              Save one away from the ship’s computer. Until then, a restore needs both the old kit and the new one.
            </Notice>
          )}
          <ul className="card rows">
            <Line
              icon={Archive}
              title={backups.last_at ? `Last backup: ${moment(backups.last_at)}` : 'No backup yet'}
              note={
                backups.last_at && backups.last_file
                  ? backups.last_file
                  : 'A backup is encrypted. Only the recovery kit opens it.'
              }
            >
              <Button icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
                Back up now…
              </Button>
            </Line>
            <Line
              icon={ShieldCheck}
              title="Would a backup restore?"
              note="Open one with the kit, and see what it holds."
            >
              <Button onClick={() => dialog.open('drill')}>Test a backup…</Button>
            </Line>
            {report?.restore && (
              <Line
                icon={ArchiveRestore}
                title={`Restored: ${moment(report.restore.restored_at)}`}
                note={`From a backup of ${moment(report.restore.backup_time)}`}
              >
                {lostShares(report) > 0 && <CameAgain report={report} />}
              </Line>
            )}
          </ul>
          <Section title="Schedule">
            <Schedule backups={backups} />
          </Section>
          {dialog.name === 'drill' && (
            <DrillDialog file={(entry.home && backups.last_file) ?? undefined} did={ship.did} onClose={dialog.close} />
          )}
        </>
      )}
    </Loaded>
  );
}

function Schedule({ backups }: { backups: Reply<'/v1/settings/backups'> }) {
  const { entry } = useShip();
  const editor = usePageEditor(
    'backups',
    {
      folder: backups.folder ?? '',
      hours: String(backups.every_hours),
      keep: String(backups.keep),
    },
    backups.version,
    { folder: 'Backup folder', hours: 'Hours between backups', keep: 'Backups to keep' },
  );
  const { values, bind, version } = editor;
  const body = { version, folder: values.folder, every_hours: Number(values.hours), keep: Number(values.keep) };
  const save = useAction((api) => ok(api.PUT('/v1/settings/backups', { body })), {
    onDone: () => {
      editor.drop();
      toast('Backup schedule saved');
    },
  });
  return (
    <SaveForm action={save} editor={editor}>
      <PathField
        label="Backup folder"
        folder
        remote={!entry.home}
        placeholder="None: no backups are scheduled"
        {...bind('folder')}
      />
      <div className="columns">
        <Input label="Hours between backups" type="number" required min={1} {...bind('hours', 'every_hours')} />
        <Input
          label="Backups to keep"
          type="number"
          required
          min={1}
          hint="Older ones are deleted."
          {...bind('keep')}
        />
      </div>
    </SaveForm>
  );
}
