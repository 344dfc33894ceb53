import { Ship, User, Users } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { Badge, Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Facts, Line, Section } from '@/components/Layout';
import { Loaded, Notice, Problem } from '@/components/States';
import { count, dotted, sentence } from '@/lib/text';
import { moment } from '@/lib/time';
import { Strangers } from './Strangers';

/** After a restore: who has answered, and whom the ship would trust again. */
export function Resume({ onClose }: { onClose: () => void }) {
  const report = useGet('/v1/ship/restore');
  const resume = useAction((api) => ok(api.POST('/v1/ship/resume')), { onDone: onClose });
  const block = useAction((api, did: string) => ok(api.POST('/v1/peers/{did}/block', { params: { path: { did } } })));
  const remove = useAction((api, name: string) => ok(api.DELETE('/v1/crew/{name}', { params: { path: { name } } })));
  const madeAt = report.data?.restore?.backup_time;

  return (
    <FormDialog
      wide
      title="Resume the ship"
      lead={madeAt && `The backup is from ${moment(madeAt)}. Shut out anyone whom you shut out after that.`}
      action={resume}
      submit="Resume"
      onClose={onClose}
    >
      <Loaded from={report}>
        {({ peers, strangers, crew, workspaces, withdrawals, came_again_count, still_to_come }) => (
          <>
            <Section title="Peers that it would trust again">
              <ul className="card rows">
                {peers.map((peer) => (
                  <Line
                    key={peer.did}
                    icon={Ship}
                    title={peer.name}
                    note={
                      peer.advice ??
                      dotted(
                        sentence(peer.trust),
                        peer.answered_at &&
                          `told us of ${count(peer.decisions ?? 0, 'decision')} and ${count(peer.transfers ?? 0, 'transfer')}`,
                        Boolean(peer.entries_lost) &&
                          `at least ${count(peer.entries_lost ?? 0, 'log entry', 'log entries')} lost`,
                      )
                    }
                  >
                    {peer.status !== 'admitted' ? (
                      <Status value={peer.status} />
                    ) : peer.answered_at ? (
                      <Badge tone="good">Answered</Badge>
                    ) : (
                      <Badge tone="warn">No answer yet</Badge>
                    )}
                    {peer.status !== 'blocked' && (
                      <Button compact onClick={() => block.mutate(peer.did)}>
                        Block
                      </Button>
                    )}
                  </Line>
                ))}
                {!peers.length && <Line title="The backup holds no peers" />}
              </ul>
            </Section>
            {peers.some((peer) => peer.status === 'admitted' && !peer.answered_at) && (
              <Notice tone="warn">
                A peer that has not answered may know of decisions and transfers that this ship has lost. Wait for it if
                you can.
              </Notice>
            )}
            <Strangers strangers={strangers} />
            <Section title="Since the backup">
              <Facts
                of={{
                  Withdrawals: `${withdrawals.toLocaleString('en')} heard from peers, and in force`,
                  'Lost shares':
                    still_to_come + came_again_count > 0
                      ? `${count(still_to_come + came_again_count, 'share')} will come again once you resume`
                      : 'None that we know of',
                  'Left to you': 'Repeat this ship’s own recalls and erasures before you give agents new tokens.',
                }}
              />
            </Section>
            {workspaces.length > 0 && (
              <Section title="Teams: check them before agents get new tokens">
                <ul className="card rows">
                  {workspaces.map(({ name, agents }) => (
                    <Line key={name} icon={Users} title={name} note={agents.join(', ')} />
                  ))}
                </ul>
              </Section>
            )}
            <Section title="Crew, whose tokens are void">
              <ul className="card rows">
                {crew.map(({ name, role }) => (
                  <Line key={name} icon={User} title={name} note={sentence(role)}>
                    {crew.length > 1 && (
                      <Button compact onClick={() => remove.mutate(name)}>
                        Remove
                      </Button>
                    )}
                  </Line>
                ))}
              </ul>
            </Section>
            <Problem error={block.error ?? remove.error} />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
