import { ArrowRight } from 'lucide-react';
import { useRead } from '@/api/hooks';
import type { Body, Direction, Reply } from '@/api/types';
import { Line, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { date } from '@/lib/time';
import { Verdict } from '@/parts/shares/Verdict';
import { previewOf, senderAddress } from '@/parts/shares/wording';

type Replayed = Reply<'/v1/federation/policies/replay', 'post'>;

/** The changed verdicts of either direction, each with who was at its ends and when. */
const changesOf = ({ changes, outbox_changes }: Replayed) => [
  ...changes.map((share) => ({ ...share, parties: senderAddress(share), time: share.received_at })),
  ...outbox_changes.map((share) => ({
    ...share,
    parties: `${share.sender_id} to ${share.recipient_id}`,
    time: share.sent_at,
  })),
];

function tally({ accepted, rejected, review }: Replayed['verdicts'], direction: Direction) {
  const decided =
    direction === 'in' ? `accept ${accepted}, reject ${rejected}` : `send ${accepted}, refuse ${rejected}`;
  return `The policies would then ${decided} and hold ${review} for review. Past decisions stay as they are.`;
}

/** What a draft, or a deletion, would have made of past shares. */
export function Replay({ trial }: { trial: Body<'/v1/federation/policies/replay'> }) {
  const replay = useRead(['replay', trial], (api) => api.POST('/v1/federation/policies/replay', { body: trial }));
  const direction = trial.policy.direction ?? 'in';
  return (
    <Loaded from={replay}>
      {(replayed) => {
        const { examined, changed_count, verdicts } = replayed;
        const changes = changesOf(replayed);
        return (
          <>
            <Notice
              title={
                examined
                  ? `${count(changed_count, 'verdict')} of ${examined.toLocaleString('en')} would change`
                  : 'There are no past shares to try it on'
              }
            >
              {examined > 0 && tally(verdicts, direction)}
            </Notice>
            {changes.length > 0 && (
              <Section
                title={changes.length < changed_count ? `The newest ${changes.length}` : 'Verdicts that would change'}
              >
                <ul className="card rows">
                  {changes.map((change) => (
                    <Line
                      key={change.share_id}
                      title={previewOf(change)}
                      note={dotted(change.parties, date(change.time), `now ${change.status}`)}
                    >
                      <Verdict decision={change.before} direction={direction} />
                      <ArrowRight className="muted" role="img" aria-label="becomes" />
                      <Verdict decision={change.after} direction={direction} />
                    </Line>
                  ))}
                </ul>
              </Section>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
