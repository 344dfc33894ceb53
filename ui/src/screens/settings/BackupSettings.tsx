import { Archive, ArchiveRestore, Download } from 'lucide-react';
import { connect, ok } from '@/api/client';
import { announceSaved, useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { Line, Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { useShip } from '@/context/ship';
import { fileName } from '@/lib/text';
import { moment, today } from '@/lib/time';
import { toast } from '@/lib/toast';
import { CameAgain, lostShares } from '@/parts/restore/CameAgain';

/** The ship counts a backup only once its file is whole, so a cancelled or failed save is none. */
function useDownload() {
  const { ship, entry } = useShip();
  const toFile = connect(entry.id, { saveAs: `${fileName(ship.name)}-${today()}.age` });
  return useAction(
    async (api) => {
      const path = await ok(toFile.GET('/v1/backup', { params: { query: { unconfirmed: true } } }));
      if (typeof path === 'string') await ok(api.POST('/v1/backups/saved'));
      return path;
    },
    { toastErrors: true, onDone: announceSaved },
  );
}

export function BackupSettings() {
  const download = useDownload();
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
          <ul className="card rows">
            <Line
              icon={Archive}
              title={backups.last_at ? `Last backup: ${moment(backups.last_at)}` : 'No backup yet'}
              note={backups.last_file ?? 'A backup is encrypted. Only the recovery kit opens it.'}
            >
              <Button icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
                Back up now…
              </Button>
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
