import { Box, Play } from 'lucide-react';
import { useState } from 'react';
import { useAllObjects } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useList } from '@/api/hooks';
import { Ago } from '@/components/Ago';
import { Badge, Status } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { Id, RawJson } from '@/components/Copy';
import { FormDialog, Opener } from '@/components/Dialog';
import { Checkbox, Input } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Rows } from '@/components/Rows';
import { Notice } from '@/components/States';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { dotted, shorten } from '@/lib/text';
import { SendIntent } from '@/parts/objects/SendIntent';
import { Add } from './shared';

const KINDS = { builtin: 'Built in', http: 'HTTP endpoint', a2a: 'Outside A2A skill' };
const DOORS = { local: 'on this ship', intent: 'as an intent', oip: 'over OIP', a2a: 'over A2A' };
const PARTS = { ran: 'Ran', asked: 'Asked for', relayed: 'Relayed' };

export function Objects() {
  const dialog = useDialog();
  const objects = useList('/v1/objects', (page) => page.objects);
  const runs = useList('/v1/runs', (page) => page.runs, { query: { limit: 20, names: true } });
  return (
    <>
      <Section title="What this ship can run" aside={<Add dialog="register">Register an endpoint</Add>}>
        <Rows list={objects} none={['No objects', 'Register an endpoint of one of your programs.']}>
          {({ key, kind, url, description, status, registered_by }) => (
            <Line
              key={key}
              icon={Box}
              title={<strong className="mono">{key}</strong>}
              note={dotted(description, KINDS[kind], url)}
            >
              {status === 'pending' && <Status value={status} />}
              <CaptainOnly>
                {status === 'pending' ? (
                  <Confirm
                    harmless
                    verb="Approve"
                    title={`Approve ${key}?`}
                    effect={`${registered_by} registered it. The ship will post each call to ${url ?? ''}.`}
                    call={(api) => api.POST('/v1/objects/{key}/approve', { params: { path: { key } }, body: { url } })}
                  />
                ) : (
                  <Opener compact icon={Play} dialog={(close) => <SendIntent object={key} onClose={close} />}>
                    Run…
                  </Opener>
                )}
                {kind !== 'builtin' && (
                  <Confirm
                    verb="Remove"
                    title={`Remove ${key}?`}
                    effect={`The ship stops calling ${url ?? 'it'}. Its grants end, and it is no longer published. Its receipts stay.`}
                    call={(api) => api.DELETE('/v1/objects/{key}', { params: { path: { key } } })}
                  />
                )}
              </CaptainOnly>
            </Line>
          )}
        </Rows>
      </Section>
      <Section title="Receipts of runs">
        <Rows
          list={runs}
          none={['Nothing has run yet', 'Nobody outside can run an object until you grant a capability.']}
        >
          {({ caller_name, ...run }) => (
            <Line
              key={run.signature}
              title={`${PARTS[run.part]} ${run.object} ${DOORS[run.door]}`}
              note={`For ${caller_name?.startsWith('did:') ? shorten(caller_name) : (caller_name ?? '')}`}
            >
              {run.invocation_id && <Id value={run.invocation_id} />}
              <Ago time={run.timestamp} />
              <span className="fixed">
                {run.ok ? <Badge tone="good">Done</Badge> : <Badge tone="bad">Failed</Badge>}
              </span>
              <RawJson title="Receipt of a run" value={run} />
            </Line>
          )}
        </Rows>
      </Section>
      {dialog.name === 'register' && <Register onClose={dialog.close} />}
    </>
  );
}

function Register({ onClose }: { onClose: () => void }) {
  const { values, bind } = useForm({ key: '', url: '', description: '' });
  const taken = useAllObjects().data?.find(({ key, kind }) => key === values.key && kind === 'http');
  // The answer holds for the endpoint that it was given about, and for no other.
  const [agreedFor, setAgreedFor] = useState<string>();
  const endpoint = taken && `${taken.key} ${taken.url ?? ''}`;
  const replace = endpoint !== undefined && agreedFor === endpoint;
  const register = useAction((api) => ok(api.POST('/v1/objects', { body: { ...values, replace } })), {
    onDone: onClose,
  });
  const moves = taken && (taken.url !== values.url.trim() || Boolean(taken.agent)) && !register.isPending;
  return (
    <FormDialog
      title="Register an endpoint"
      lead="The ship posts each call to it as JSON, and its reply is the result."
      action={register}
      submit={replace ? 'Replace' : 'Register'}
      blocked={moves && !replace && 'That key is taken. Choose another, or agree to replace it.'}
      onClose={onClose}
    >
      <Input label="Key" required placeholder="TIDES" {...bind('key')} />
      <Input label="Address" type="url" required placeholder="http://127.0.0.1:8080/tides" {...bind('url')} />
      <Input
        label="Description"
        placeholder="Optional. Others see it if you publish the object."
        {...bind('description')}
      />
      {moves && (
        <Notice tone="warn" title={`${taken.key} already runs ${taken.url ?? ''}`}>
          <Checkbox
            label="Replace it, and end all of its grants"
            value={replace}
            onChange={(agreed) => setAgreedFor(agreed ? endpoint : undefined)}
          />
        </Notice>
      )}
    </FormDialog>
  );
}
