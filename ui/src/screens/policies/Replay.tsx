import { ArrowRight } from 'lucide-react';
import { useRead } from '@/api/hooks';
import type { Body } from '@/api/types';
import { Status } from '@/components/Badge';
import { Line, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { date } from '@/lib/time';
import { previewOf, senderAddress } from '@/parts/shares/wording';

/** What a draft, or a deletion, would have made of past shares. */
export function Replay({ trial }: { trial: Body<'/v1/federation/policies/replay'> }) {
  const replay = useRead(['replay', trial], (api) => api.POST('/v1/federation/policies/replay', { body: trial }));
  return (
    <Loaded from={replay}>
      {({ examined, changed_count, changes, verdicts }) => (
        <>
          <Notice
            title={
              examined
                ? `${count(changed_count, 'verdict')} of ${examined.toLocaleString('en')} would change`
                : 'There are no past shares to try it on'
            }
          >
            {examined > 0 &&
              `The policies would then accept ${verdicts.accepted}, reject ${verdicts.rejected} and hold ${verdicts.review} for review. Past decisions stay as they are.`}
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
                    note={dotted(senderAddress(change), date(change.received_at), `now ${change.status}`)}
                  >
                    <Status value={change.before} />
                    <ArrowRight className="muted" role="img" aria-label="becomes" />
                    <Status value={change.after} />
                  </Line>
                ))}
              </ul>
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
