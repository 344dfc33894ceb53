import { Archive, Download } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useExport, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { useShip } from '@/app/context';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { Line, Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { toast } from '@/components/Toasts';
import { useForm } from '@/lib/hooks';
import { fileName } from '@/lib/text';
import { moment, today } from '@/lib/time';

export function BackupSettings() {
  const { ship } = useShip();
  const download = useExport(`${fileName(ship.name)}-${today()}.age`, (api) => api.GET('/v1/backup'));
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
  const { values, bind, changed } = useForm({
    folder: backups.folder ?? '',
    hours: String(backups.every_hours),
    keep: String(backups.keep),
  });
  const body = { folder: values.folder, every_hours: Number(values.hours), keep: Number(values.keep) };
  const save = useAction((api) => ok(api.PUT('/v1/settings/backups', { body })), {
    onDone: () => toast('Backup schedule saved'),
  });
  return (
    <SaveForm action={save} changed={changed}>
      <PathField
        label="Backup folder"
        folder
        remote={!entry.home}
        placeholder="None: no backups are scheduled"
        {...bind('folder')}
      />
      <div className="columns">
        <Input label="Hours between backups" type="number" required min={1} {...bind('hours')} />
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
