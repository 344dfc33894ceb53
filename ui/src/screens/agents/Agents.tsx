import { Bot, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { ok } from '@/api/client';
import { useAction, useList } from '@/api/hooks';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Input, Segments } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { commaList, dotted, optional, sentence } from '@/lib/text';
import { TokenSheet } from '@/parts/agents/TokenSheet';
import { AgentDetail } from './AgentDetail';
import { Teams } from './Teams';

const TABS = [
  { value: 'roster', label: 'Roster' },
  { value: 'teams', label: 'Teams' },
];

export function Agents() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'roster';
  const tabs = (
    <Segments label="View" value={tab} options={TABS} onChange={(next) => move({ tab: next, id: undefined })} />
  );
  return tab === 'teams' ? <Teams tabs={tabs} /> : <Roster tabs={tabs} />;
}

function Roster({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const list = useList('/v1/agents', (page) => page.agents);
  const selection = useSelection(list, (agent) => agent.name);
  const add = (
    <CaptainOnly>
      <Button icon={Plus} onClick={() => dialog.open('add')}>
        Add agent
      </Button>
    </CaptainOnly>
  );

  return (
    <Split
      title="Agents"
      actions={add}
      tools={tabs}
      detail={selection.selected && <AgentDetail key={selection.selected} name={selection.selected} />}
    >
      <VirtualList
        label="Agents"
        rowHeight={62}
        {...selection}
        empty={
          <Empty
            icon={Bot}
            title="No agents aboard"
            text="An agent is a program of yours that records beliefs and receives shares."
          >
            {add}
          </Empty>
        }
      >
        {(agent) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>{agent.name}</Plain>
              </strong>
              <Status value={agent.status} />
            </div>
            <div className="small clip">
              <Plain>
                {dotted(
                  sentence(agent.rank),
                  agent.skills.join(', '),
                  agent.status === 'active' && !agent.has_token && 'no token',
                )}
              </Plain>
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'add' && <AddAgent onClose={dialog.close} />}
    </Split>
  );
}

function AddAgent({ onClose }: { onClose: () => void }) {
  const { move } = useNavigation();
  const { values, bind } = useForm({ name: '', rank: '', qualifications: '', skills: '' });
  const name = values.name.trim();
  const body = {
    name,
    rank: optional(values.rank),
    qualifications: commaList(values.qualifications),
    skills: commaList(values.skills),
  };
  const add = useAction((api) => ok(api.POST('/v1/agents', { body })), { onDone: () => move({ id: name }) });

  if (add.data) {
    return (
      <Dialog
        wide
        title={`${name} is aboard`}
        lead="Give this token to the program that acts as the agent."
        onClose={onClose}
      >
        <TokenSheet token={add.data.token} />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="Add an agent"
      lead="It gets a lasting identity, a signed birth certificate and a token."
      action={add}
      submit="Add agent"
      blocked={!name && 'Give the agent a name first'}
      onClose={onClose}
    >
      <Input label="Name" hint="Peers address it by this name, and their policies match on it." {...bind('name')} />
      <Input label="Rank" placeholder="Optional" {...bind('rank')} />
      <Input label="Qualifications" placeholder="Optional, separated by commas" {...bind('qualifications')} />
      <Input label="Skills" placeholder="Optional, separated by commas" {...bind('skills')} />
    </FormDialog>
  );
}
