import { useState } from 'react';
import { useAllAgents } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Workspace } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Checkboxes, Input } from '@/components/Fields';
import { useEditor } from '@/components/useEditor';
import { useNavigation } from '@/context/navigation';

const LABELS = { agents: 'Agents', former_agents: 'Former agents whose items the team still reads' };

const asOptions = (names: string[]) => names.map((name) => ({ value: name, label: name }));

/** Makes a team, or changes the one given. */
export function TeamDialog({ team, onClose }: { team?: Workspace; onClose: () => void }) {
  const { move } = useNavigation();
  const [typed, setTyped] = useState('');
  const name = team?.name ?? typed.trim();
  const params = { path: { name } };
  // Saving a new team would replace one that has that name already.
  const namesake = useGet('/v1/workspaces/{name}', params, { enabled: !team && Boolean(name) });
  const isTaken = !team && Boolean(namesake.data?.agents.length);
  const stored = { agents: team?.agents ?? [], former_agents: team?.former_agents ?? [] };
  const { values, bind, version, clash } = useEditor(stored, (team ?? namesake.data)?.version, LABELS);
  const aboard = (useAllAgents().data ?? []).filter(({ status }) => status !== 'departed' && status !== 'retired');
  const save = useAction((api) => ok(api.PUT('/v1/workspaces/{name}', { params, body: { ...values, version } })), {
    onDone: () => {
      move({ id: name });
      onClose();
    },
  });
  const problem = isTaken ? 'This workspace has a team already. Change that one.' : namesake.error?.message;
  const unready = !name ? 'Name the workspace first' : !version && 'The workspace is being looked up';

  return (
    <FormDialog
      title={team ? `Change the team of ${name}` : 'New team'}
      lead="Each agent that you tick reads all that the others have recorded in this workspace, past notes too."
      action={save}
      submit="Save"
      clash={clash}
      blocked={problem ?? (unready || (!values.agents.length && 'Tick at least one agent'))}
      onClose={onClose}
    >
      {!team && (
        <Input
          label="Workspace"
          hint="Agents name it when they record. What they record with no name is in “default”."
          problem={!save.isPending && problem}
          value={typed}
          onChange={setTyped}
        />
      )}
      <Checkboxes
        label={aboard.length ? LABELS.agents : 'Agents: there are none yet'}
        options={asOptions(aboard.map((agent) => agent.name))}
        {...bind('agents')}
      />
      {stored.former_agents.length > 0 && (
        <Checkboxes label={LABELS.former_agents} options={asOptions(stored.former_agents)} {...bind('former_agents')} />
      )}
    </FormDialog>
  );
}
