import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Input, Select } from '@/components/Fields';
import { FileField, readText } from '@/components/FileField';
import { useForm } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const agents = useActiveAgents();
  const { values, bind } = useForm({ file: undefined as File | undefined, agent: '', workspace: '', scope: '' });
  const agent = values.agent || agents[0]?.value;
  const query = { agent, workspace: optional(values.workspace), scope: optional(values.scope) };
  const run = useAction(
    async (api) =>
      ok(
        api.POST('/v1/import', {
          params: { query },
          body: await readText(values.file),
          bodySerializer: (text) => text,
        }),
      ),
    {
      onDone: ({ beliefs, events }) => {
        toast(`Imported ${count(beliefs, 'belief')} and ${count(events, 'event')}`);
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title="Import beliefs and events"
      lead="From JSON Lines, or CSV with columns such as conclusion and confidence. One faulty line stops the whole import."
      action={run}
      submit="Import"
      blocked={!agent ? 'Add an agent first' : !values.file && 'Choose a file first'}
      onClose={onClose}
    >
      <FileField label="File" {...bind('file')} />
      <div className="columns">
        <Select label="Agent" options={agents} {...bind('agent')} value={agent ?? ''} />
        <Input label="Workspace" placeholder="default" {...bind('workspace')} />
        <Input label="Scope" placeholder="default" {...bind('scope')} />
      </div>
    </FormDialog>
  );
}
