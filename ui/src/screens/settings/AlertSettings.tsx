import { Bell, BellOff, Check, Clock, X } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { Opener } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Line } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { AlertUrlDialog } from './AlertUrlDialog';

type Alerts = Reply<'/v1/settings/alerts'>;

export function AlertSettings() {
  return <Loaded from={useGet('/v1/settings/alerts')}>{(alerts) => <Shown alerts={alerts} />}</Loaded>;
}

function Shown({ alerts }: { alerts: Alerts }) {
  const { origin } = alerts;
  return (
    <>
      {alerts.exposed && (
        <Notice tone="warn" title="The URL and its secret are from before a restore or a compromise">
          Alerts still go there. If others may know them, make a new URL in your chat tool and give it here.
        </Notice>
      )}
      <ul className="card rows">
        <Line
          icon={origin ? Bell : BellOff}
          title={origin ? `Alerts go to ${origin}` : 'Alerts are off'}
          note="Waiting work, a link that is down, a compromise or a failed backup. Counts only, never content."
        >
          {origin && (
            <Confirm
              compact={false}
              verb="Turn off"
              title="Turn alerts off?"
              effect={`Nothing more is sent to ${origin}, and the ship forgets the URL and its secret.`}
              call={(api) => api.PUT('/v1/settings/alerts', { body: { url: '' } })}
            />
          )}
          <Opener look={origin ? undefined : 'primary'} dialog={(close) => <AlertUrlDialog onClose={close} />}>
            {origin ? 'Change…' : 'Send alerts…'}
          </Opener>
        </Line>
        {origin && <LastDelivery alerts={alerts} />}
      </ul>
      {origin && <QuietTime minutes={alerts.quiet_minutes} />}
    </>
  );
}

function LastDelivery({ alerts: { last_delivery: last, next_try_at } }: { alerts: Alerts }) {
  const test = useAction((api) => ok(api.POST('/v1/settings/alerts/test')), { toastErrors: true });
  const look = last?.delivered
    ? ({ icon: Check, tone: 'good', title: `Last delivered ${moment(last.time)}` } as const)
    : last && ({ icon: X, tone: 'bad', title: `Not delivered ${moment(last.time)}` } as const);
  return (
    <Line
      {...(look ?? { icon: Clock, title: 'Nothing has been sent yet' })}
      note={dotted(last?.problem, next_try_at && `A waiting alert is tried again ${moment(next_try_at)}.`)}
    >
      <Button busy={test.isPending} onClick={() => test.mutate()}>
        Send a test
      </Button>
    </Line>
  );
}

function QuietTime({ minutes }: { minutes: number }) {
  const label = 'Minutes between alerts';
  const editor = usePageEditor('alerts', { minutes: String(minutes) }, undefined, { minutes: label });
  const body = { quiet_minutes: Number(editor.values.minutes) };
  const save = useAction((api) => ok(api.PUT('/v1/settings/alerts', { body })), {
    onDone: () => {
      editor.drop();
      toast('Alert settings saved');
    },
  });
  return (
    <SaveForm action={save} editor={editor}>
      <div className="columns">
        <Input
          label={label}
          type="number"
          required
          min={0}
          max={1440}
          hint="What happens meanwhile is sent together. A compromise does not wait."
          {...editor.bind('minutes', 'quiet_minutes')}
        />
      </div>
    </SaveForm>
  );
}
