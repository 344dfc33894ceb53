import { ShipWheel } from 'lucide-react';
import type { Api } from '@/api/client';
import { useGet } from '@/api/hooks';
import type { RestoreReport } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { Id } from '@/components/Copy';
import { Dialog } from '@/components/Dialog';
import { Line, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Loaded } from '@/components/States';
import { dotted, listed } from '@/lib/text';
import { moment } from '@/lib/time';

type Stranger = RestoreReport['strangers'][number];

export function StrangersDialog({ onClose }: { onClose: () => void }) {
  return (
    <Dialog wide title="Ships that the backup did not know" onClose={onClose}>
      <Loaded from={useGet('/v1/ship/restore')}>{({ strangers }) => <Strangers strangers={strangers} />}</Loaded>
    </Dialog>
  );
}

/** Ships that were paired after the backup, and have proved it with this ship's own signature. */
export function Strangers({ strangers }: { strangers: Stranger[] }) {
  if (!strangers.length) return null;
  return (
    <Section title="Paired after the backup">
      <div className="stack tight">
        <ul className="card rows">
          {strangers.map((stranger) => (
            <Line
              key={stranger.did}
              icon={ShipWheel}
              title={
                <span className="row">
                  <Plain>{stranger.ship_name}</Plain> <Id value={stranger.did} />
                </span>
              }
              note={dotted(
                `Heard ${moment(stranger.heard_at)}`,
                stranger.awaits_us &&
                  stranger.agents.length > 0 &&
                  `says that ${listed(stranger.agents)} moved there: off duty here until you answer`,
              )}
            >
              {stranger.awaits_us ? <Answers {...stranger} /> : <Badge>Settled</Badge>}
            </Line>
          ))}
        </ul>
        <p className="small">
          Each showed this ship’s own signature, and none is admitted. To pair again, ask its captain for an invite and
          join with it in Fleet.
        </p>
      </div>
    </Section>
  );
}

function Answers({ did, ship_name, agents }: Stranger) {
  const answer = (agents_moved: boolean) => (api: Api) =>
    api.POST('/v1/ship/restore/strangers/{did}', { params: { path: { did } }, body: { agents_moved } });
  if (!agents.length) {
    const effect = 'It names no agent of yours. It stays on this list, and is not admitted.';
    return <Confirm harmless verb="Dismiss" title={`Dismiss ${ship_name}?`} effect={effect} call={answer(false)} />;
  }
  return (
    <>
      <Confirm
        verb="Put back on duty"
        title={`Put ${listed(agents)} back on duty?`}
        effect={`Do this only if the move never took place. If it did, the same agent works here and on ${ship_name}.`}
        call={answer(false)}
      />
      <Confirm
        harmless
        verb="Record the move"
        title={`Record that ${listed(agents)} moved?`}
        effect={`The ship records the departure to ${ship_name}, and it cannot be undone here.`}
        call={answer(true)}
      />
    </>
  );
}
