import { Bot, Pencil, Plus, Users } from 'lucide-react';
import type { ReactNode } from 'react';
import { useGet, useList } from '@/api/hooks';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { Id } from '@/components/Copy';
import { Opener } from '@/components/Dialog';
import { Detail, Line, Section, Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, Loaded, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { count, listed } from '@/lib/text';
import { TeamDialog } from './TeamDialog';

export function Teams({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const selection = useSelection(
    useList('/v1/workspaces', (page) => page.workspaces),
    (team) => team.name,
  );
  const add = (
    <CaptainOnly>
      <Button icon={Plus} onClick={() => dialog.open('team')}>
        New team
      </Button>
    </CaptainOnly>
  );
  return (
    <Split
      title="Agents"
      actions={add}
      tools={tabs}
      detail={selection.selected && <Team key={selection.selected} name={selection.selected} />}
    >
      <VirtualList
        label="Team workspaces"
        rowHeight={62}
        {...selection}
        empty={
          <Empty
            icon={Users}
            title="Each agent reads only its own items"
            text="A team reads one workspace together, with no copies."
          >
            {add}
          </Empty>
        }
      >
        {(team) => (
          <>
            <strong className="clip">
              <Plain>{team.name}</Plain>
            </strong>
            <div className="small clip">
              <Plain>{listed(team.agents) || 'No agent reads it'}</Plain>
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'team' && <TeamDialog onClose={dialog.close} />}
    </Split>
  );
}

function Team({ name }: { name: string }) {
  const { captain } = useShip();
  const { go } = useNavigation();
  const params = { path: { name } };
  return (
    <Loaded from={useGet('/v1/workspaces/{name}', params)}>
      {(team) => {
        const { agents, former_agents, kept_apart, version } = team;
        if (!agents.length && !former_agents.length) {
          return (
            <Empty icon={Users} title="This workspace has no team" text="Each agent reads only its own items there." />
          );
        }
        const received = count(kept_apart, 'received item');
        return (
          <Detail
            title={`The team of ${name}`}
            lead="Each reads what the others have recorded in this workspace, in every scope. Only its author can share, correct or retract an item."
            footer={
              captain && (
                <>
                  <Confirm
                    compact={false}
                    verb="End the team"
                    title={`End the team of ${name}?`}
                    effect={`${listed(agents) || 'Its agents'} will then read only their own items there. No item is changed.`}
                    call={(api) => api.PUT('/v1/workspaces/{name}', { params, body: { agents: [], version } })}
                  />
                  <Opener look="primary" icon={Pencil} dialog={(close) => <TeamDialog team={team} onClose={close} />}>
                    Change the team
                  </Opener>
                </>
              )
            }
          >
            <Section title="Who reads it">
              <ul className="card rows">
                {agents.map((agent) => (
                  <Line key={agent} icon={Bot} title={agent} />
                ))}
                {former_agents.map((agent) => (
                  <Line key={agent} icon={Bot} title={agent} note="The team still reads what it recorded.">
                    <Badge>No longer reads</Badge>
                  </Line>
                ))}
              </ul>
            </Section>
            <Section title="What comes from elsewhere">
              <Notice
                title={kept_apart ? `The team does not read ${received}` : undefined}
                action={
                  captain &&
                  kept_apart > 0 &&
                  agents.length > 0 && (
                    <Confirm
                      harmless
                      verb="Let the team read"
                      title={`Let the team read ${received}?`}
                      effect={`${listed(agents)} will read ${received} that others wrote, also any that a person accepted for one agent on purpose.`}
                      call={(api) =>
                        api.PUT('/v1/workspaces/{name}', { params, body: { agents, version, include_received: true } })
                      }
                    />
                  )
                }
              >
                The team reads a share once a person accepts it for the team, or a policy that names this workspace
                does.
              </Notice>
            </Section>
            {kept_apart > 0 && (
              <Section title={kept_apart > team.kept_apart_items.length ? 'The newest of those' : 'Those items'}>
                <ul className="card rows">
                  {team.kept_apart_items.map(({ id, agent, preview }) => (
                    <Line key={id} title={preview} note={`Only ${agent} reads it`}>
                      <Id
                        value={id}
                        onOpen={() =>
                          go({ screen: 'knowledge', tab: id.startsWith('bel_') ? 'beliefs' : 'events', id })
                        }
                      />
                    </Line>
                  ))}
                </ul>
              </Section>
            )}
          </Detail>
        );
      }}
    </Loaded>
  );
}
