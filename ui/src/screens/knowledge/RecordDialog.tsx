import { Plus, X } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Item } from '@/api/types';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Group, Input, Select, TextArea } from '@/components/Fields';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { SupportPicker } from './SupportPicker';

export function RecordDialog({ kind, onClose }: { kind: 'belief' | 'event'; onClose: () => void }) {
  const { move } = useNavigation();
  const agents = useActiveAgents();
  const { values, set, bind } = useForm({
    agent: '',
    conclusion: '',
    confidence: '0.8',
    type: '',
    workspace: '',
    scope: '',
    support: [] as Item[],
    details: [['', '']] as Detail[],
  });
  const agent = values.agent || agents[0]?.value;
  const common = { agent, workspace: optional(values.workspace), scope: optional(values.scope) };
  const details = values.details.filter(([name, value]) => name || value);

  const save = useAction(
    async (api) => {
      if (kind === 'event') {
        const body = { ...common, type: values.type.trim(), data: Object.fromEntries(details) };
        return (await ok(api.POST('/v1/events', { body }))).event_id;
      }
      const belief = {
        conclusion: values.conclusion,
        confidence: Number(values.confidence),
        supported_by: values.support.map(({ id }) => id),
      };
      return (await ok(api.POST('/v1/beliefs', { body: { ...common, ...belief, type: optional(values.type) } })))
        .belief_id;
    },
    { onDone: (id) => move({ id, dialog: undefined }) },
  );
  const missing =
    kind === 'belief'
      ? !values.conclusion.trim() && 'Write the conclusion first'
      : !values.type.trim() && 'Give the event a type first';
  const repeated = new Set(details.map(([name]) => name)).size < details.length && 'Two details have the same name';

  return (
    <FormDialog
      title={kind === 'belief' ? 'Record a belief' : 'Record an event'}
      action={save}
      submit="Record"
      blocked={(!agent && 'Add an agent first') || missing || repeated}
      onClose={onClose}
    >
      {kind === 'belief' ? (
        <TextArea label="Conclusion" rows={2} {...bind('conclusion')} />
      ) : (
        <Input label="Type" placeholder="invoice_returned" {...bind('type')} />
      )}
      <div className="columns">
        <Select
          label="Agent"
          options={agents}
          value={agent ?? ''}
          onChange={(name) => set({ agent: name, support: [] })}
        />
        {kind === 'belief' && (
          <Input label="Confidence" type="number" required min={0} max={1} step="any" {...bind('confidence')} />
        )}
        {kind === 'belief' && <Input label="Type" placeholder="Optional" {...bind('type')} />}
      </div>
      <div className="columns">
        <Input label="Workspace" placeholder="default" {...bind('workspace')} />
        <Input label="Scope" placeholder="default" {...bind('scope')} />
      </div>
      {kind === 'event' ? (
        <Details {...bind('details')} />
      ) : (
        agent && <SupportPicker agent={agent} {...bind('support')} />
      )}
    </FormDialog>
  );
}

type Detail = [name: string, value: string];

function Details({ value: details, onChange }: { value: Detail[]; onChange: (details: Detail[]) => void }) {
  return (
    <Group label="Details">
      <div className="stack tight">
        {details.map(([name, value], place) => (
          <div key={place} className="row">
            <Input
              bare
              label={`Name of detail ${place + 1}`}
              placeholder="Name"
              value={name}
              onChange={(next) => onChange(details.with(place, [next, value]))}
            />
            <Input
              bare
              label={`Value of detail ${place + 1}`}
              placeholder="Value"
              value={value}
              onChange={(next) => onChange(details.with(place, [name, next]))}
            />
            <Button
              look="quiet"
              icon={X}
              label={`Remove detail ${place + 1}`}
              onClick={() => onChange(details.toSpliced(place, 1))}
            />
          </div>
        ))}
        <div>
          <Button compact icon={Plus} onClick={() => onChange([...details, ['', '']])}>
            Add a detail
          </Button>
        </div>
      </div>
    </Group>
  );
}
