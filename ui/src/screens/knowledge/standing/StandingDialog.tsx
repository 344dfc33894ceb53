import { useAllRecipients, useAllTeams } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Checkbox, Input, Select } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useForm, useSettled } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { headline } from '@/parts/items/headline';

const SAMPLES = 3;
const COUNTED = 100;

export function StandingDialog({ onClose }: { onClose: () => void }) {
  const { move } = useNavigation();
  const agents = useActiveAgents();
  const recipients = useAllRecipients().data ?? [];
  const { values, bind } = useForm({
    recipient_id: '',
    workspace: '',
    scope: 'default',
    agent: '',
    from_start: false,
    onward: false,
  });
  const body = {
    ...values,
    workspace: values.workspace.trim(),
    scope: values.scope.trim(),
    agent: optional(values.agent),
  };
  const create = useAction((api) => ok(api.POST('/v1/federation/standing-shares', { body })), {
    onDone: ({ standing_share_id }) => move({ id: standing_share_id, dialog: undefined }),
  });
  const { workspace, scope, agent } = useSettled(values);
  const hasTeam = useAllTeams().data?.some(({ name }) => name === body.workspace);
  const recipient = recipients.find(({ did }) => did === values.recipient_id);

  return (
    <FormDialog
      title="Feed a partner"
      lead="All that is recorded there goes to the recipient, in batches that each pass the way out. What came in a share does not."
      action={create}
      submit="Start sharing"
      blocked={
        !body.recipient_id
          ? 'Choose a recipient first'
          : !(body.workspace && body.scope) && 'Name a workspace and a scope'
      }
      onClose={onClose}
    >
      <Select
        label="Recipient"
        options={[
          { value: '', label: 'Choose an agent…' },
          ...recipients.map(({ did, address }) => ({ value: did, label: address })),
        ]}
        {...bind('recipient_id')}
      />
      {recipient?.trust === 'probation' && (
        <Notice tone="warn">
          Its ship is on probation, so a person must release each batch, unless a rule names that ship.
        </Notice>
      )}
      <div className="columns">
        <Input label="Workspace" {...bind('workspace')} />
        <Input label="Scope" {...bind('scope')} />
        <Select
          label="Recorded by"
          options={[{ value: '', label: hasTeam ? 'Its team' : 'Any agent' }, ...agents]}
          {...bind('agent')}
        />
      </div>
      <div className="stack tight">
        <Checkbox label="Also send what is there already" {...bind('from_start')} />
        <Checkbox label="Let the recipient’s ship pass the items on" {...bind('onward')} />
      </div>
      {workspace.trim() && scope.trim() && (
        <Sample workspace={workspace.trim()} scope={scope.trim()} author={optional(agent)} />
      )}
    </FormDialog>
  );
}

/** Shows a slip in a name before anything is sent. */
function Sample(place: { workspace: string; scope: string; author?: string }) {
  const query = { ...place, origin: 'local', limit: COUNTED };
  const beliefs = useGet('/v1/beliefs', { query }).data?.beliefs;
  const events = useGet('/v1/events', { query }).data?.events;
  if (!beliefs || !events) return null;
  const items = [...beliefs, ...events].slice(0, SAMPLES);
  const isCut = beliefs.length === COUNTED || events.length === COUNTED;
  return (
    <Section title={`There now: ${count(beliefs.length + events.length, 'item')}${isCut ? ' or more' : ''}`}>
      <ul className="card rows">
        {items.map((item) => (
          <Line key={item.id} title={headline(item).slice(0, 200)} note={item.agent} />
        ))}
        {!items.length && <Line title="Nothing has been recorded there yet" />}
      </ul>
    </Section>
  );
}
