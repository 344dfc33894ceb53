import { FlaskConical } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { RawJson } from '@/components/Copy';
import { Line, Section } from '@/components/Layout';
import { inline } from '@/components/readable';
import { Notice, Problem } from '@/components/States';
import { moment } from '@/lib/time';

export function Selftest() {
  const test = useAction((api) => ok(api.POST('/v1/oip/selftest')));
  const report = test.data;
  return (
    <>
      <ul className="card rows">
        <Line
          icon={FlaskConical}
          title={<strong>OIP federation self-test</strong>}
          note="Starts two throw-away ships and checks clauses F0 to F10 between them over HTTP. This ship takes no part."
        >
          <Button look="primary" busy={test.isPending} onClick={() => test.mutate()}>
            Run the self-test
          </Button>
        </Line>
      </ul>
      <Problem error={test.error} />
      {report && (
        <>
          <Notice tone={report.pass ? 'good' : 'bad'}>{report.verdict}</Notice>
          <Section title={`Run ${moment(report.ran_at)}`} aside={<RawJson title="Self-test" value={report} />}>
            <ol className="card rows">
              {report.clauses.map(({ id, title, pass, evidence }) => (
                <Line key={id} title={`${id} · ${title}`} note={inline(evidence)}>
                  <span className="fixed">
                    {pass ? <Badge tone="good">Pass</Badge> : <Badge tone="bad">Fail</Badge>}
                  </span>
                </Line>
              ))}
            </ol>
          </Section>
        </>
      )}
    </>
  );
}
