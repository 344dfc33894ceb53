import { Archive, CircleCheck, Download } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { Button } from '@/components/Button';
import { PathField } from '@/components/FileField';
import { Line } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { useSaveBackup } from '@/parts/backups/useSaveBackup';
import { WizardStep, type Turn } from '@/parts/setup/WizardStep';

export function BackupStep({ name, onNext }: Turn & { name: string }) {
  const [folder, setFolder] = useState('');
  const save = useSaveBackup(name);
  const schedule = useAction((api) => ok(api.PUT('/v1/settings/backups', { body: { folder } })), { onDone: onNext });
  return (
    <Loaded from={useGet('/v1/settings/backups')}>
      {({ last_at, every_hours, keep }) => (
        <WizardStep
          title="Back it up"
          lead="The kit alone cannot bring back the ship’s records. Only the kit opens a backup, so keep backups on another disk or in a synced folder."
          next={folder ? 'Schedule and open the console' : 'Open the console'}
          onNext={folder ? () => schedule.mutate() : onNext}
          busy={schedule.isPending}
          error={schedule.error}
        >
          <ul className="card rows">
            <Line
              icon={last_at ? CircleCheck : Archive}
              tone={last_at ? 'good' : undefined}
              title={last_at ? 'The first backup is saved' : 'No backup yet'}
            >
              <Button icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
                Back up now…
              </Button>
            </Line>
          </ul>
          <div className="stack tight">
            <PathField
              label="Folder for regular backups"
              folder
              placeholder="None: no backups are scheduled"
              member="folder"
              value={folder}
              onChange={setFolder}
            />
            <p className="small">
              One is made at once, then one every {every_hours} hours, and the newest {keep} are kept. You can change
              this in Settings.
            </p>
          </div>
        </WizardStep>
      )}
    </Loaded>
  );
}
