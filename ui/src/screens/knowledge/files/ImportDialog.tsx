import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useRead } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Checkbox, Input, Select } from '@/components/Fields';
import { Loading, Notice } from '@/components/States';
import { useForm, useSettled } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { ColumnMapping, NO_MAPPING } from './ColumnMapping';
import { FirstItems, itemCounts, Summary } from './Preview';
import { SourceField, type Source } from './SourceField';

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const agents = useActiveAgents();
  const [source, setSource] = useState<Source>();
  const [mapping, setMapping] = useState(NO_MAPPING);
  const { values, set, bind } = useForm({ agent: '', workspace: '', scope: '', all: false });
  const agent = values.agent || agents[0]?.value;
  const query = {
    agent,
    name: source?.name,
    format: source?.format,
    workspace: optional(values.workspace),
    scope: optional(values.scope),
    map: JSON.stringify(mapping.fields),
    dates: mapping.dates || undefined,
    all: values.all || undefined,
  };
  const request = { params: { query }, body: source?.text ?? '', bodySerializer: (text: string) => text };
  const asked = JSON.stringify([source?.id, query]);
  const isSettled = useSettled(asked) === asked;
  const preview = useRead(
    ['import', asked],
    (api) => api.POST('/v1/import/preview', request),
    Boolean(source && agent && isSettled),
  );
  // The last preview stays while the next loads, so that the control which was just used keeps its place.
  const [shown, setShown] = useState(preview.data);
  if (preview.data && preview.data !== shown) setShown(preview.data);
  const run = useAction((api) => ok(api.POST('/v1/import', request)), {
    onDone: (imported) => {
      toast(`Imported ${itemCounts(imported)}`);
      onClose();
    },
  });
  function choose(next: Source | undefined) {
    setSource(next);
    setShown(undefined);
    setMapping(NO_MAPPING);
    set({ all: false });
    run.reset();
  }
  function obstacle() {
    if (!agent) return 'Add an agent first';
    if (!source) return 'Choose a file first';
    if (preview.error ?? preview.data?.problem) return 'Mend the fault first';
    if (!preview.data) return 'The file is being read';
    return preview.data.beliefs + preview.data.events === 0 && 'Nothing in it is new';
  }
  return (
    <FormDialog
      wide
      title="Import beliefs and events"
      lead="From notes in Markdown, a spreadsheet saved as CSV, JSON, mem0, the MCP memory server or an export. Only what is new is added."
      action={run}
      submit="Import"
      blocked={obstacle()}
      onClose={onClose}
    >
      <SourceField value={source} onChange={choose} />
      <div className="columns">
        <Select label="Agent" options={agents} {...bind('agent')} value={agent ?? ''} />
        <Input label="Workspace" placeholder="default" {...bind('workspace')} />
        <Input label="Scope" placeholder="default" {...bind('scope')} />
      </div>
      {preview.error && <Notice tone="bad">{preview.error.message}</Notice>}
      {source && agent && !shown && !preview.error && <Loading text="Reading the file…" />}
      {shown && (
        <>
          {!preview.error && <Summary preview={shown} />}
          {(values.all || shown.already_there + shown.kept_out > 0) && (
            <Checkbox label="Also add what the agent has already, or has taken back" {...bind('all')} />
          )}
          <ColumnMapping preview={shown} value={mapping} onChange={setMapping} />
          <FirstItems items={shown.items} />
        </>
      )}
    </FormDialog>
  );
}
