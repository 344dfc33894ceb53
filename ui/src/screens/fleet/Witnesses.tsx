import { Eye } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAllWitnesses } from '@/api/all';
import { useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { CopyBlock } from '@/components/Copy';
import { Line, Page, Section } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { CaptainOnly, useShip } from '@/context/ship';
import { count } from '@/lib/text';
import { ago } from '@/lib/time';

type Witness = Reply<'/v1/witnesses'>['witnesses'][number];

function reach({ size, time }: Witness, logSize: number) {
  if (!size || !time) return 'Has not cosigned this log. It may be away, or run an older version.';
  const part = size >= logSize ? 'all' : `${size.toLocaleString('en')} of`;
  return `Cosigned ${part} ${count(Math.max(size, logSize), 'entry', 'entries')}, ${ago(time)}`;
}

/** How far each peer has witnessed the log, and whose word evidence files show. */
export function Witnesses({ tabs }: { tabs: ReactNode }) {
  const { name } = useShip().ship;
  const log = useGet('/v1/witnesses', { query: { limit: 1 } }).data;
  return (
    <Page title="Fleet" tools={tabs}>
      <Section title="Who has witnessed this ship’s log">
        <div className="stack tight">
          <p className="small">
            What a peer has cosigned cannot be rewritten unseen. No peer learns of another, but an evidence file names
            the witnesses that it shows.
          </p>
          <Loaded from={useAllWitnesses()}>
            {(witnesses) => (
              <ul className="card rows">
                {witnesses.map((witness) => (
                  <Line
                    key={witness.peer_did}
                    icon={Eye}
                    title={witness.peer_name}
                    note={reach(witness, log?.log_size ?? 0)}
                  >
                    {witness.shown ? <Badge tone="accent">Shown in evidence</Badge> : <Badge>Not shown</Badge>}
                    <CaptainOnly>
                      <Choice witness={witness} />
                    </CaptainOnly>
                  </Line>
                ))}
                {!witnesses.length && <Line title="No witnesses" note="Each ship that you pair with becomes one." />}
              </ul>
            )}
          </Loaded>
        </div>
      </Section>
      {log?.own_key && (
        <Section title="This ship as a witness">
          <div className="stack tight">
            <p className="small">
              A peer’s auditor needs this line, from you. It changes when this ship is recovered or restored.
            </p>
            <CopyBlock label="For a peer’s auditor" text={`witness ${name.replace(/[\s#]/g, '-')} ${log.own_key}`} />
          </div>
        </Section>
      )}
    </Page>
  );
}

function Choice({ witness: { peer_did: peer, peer_name: name, shown } }: { witness: Witness }) {
  return (
    <Confirm
      harmless
      verb={shown ? 'Hide' : 'Show'}
      title={shown ? `Keep ${name}’s word out of evidence?` : `Show ${name} as a witness?`}
      effect={
        shown
          ? `An auditor who requires ${name}’s cosignature can then not verify an export.`
          : `Whoever gets an evidence file learns that ${name} is a peer, and how long its own log is.`
      }
      call={(api) => api.PUT('/v1/witnesses/{peer}', { params: { path: { peer } }, body: { shown: !shown } })}
    />
  );
}
