import { useState } from 'react';
import type { InboxShare } from '@/api/types';
import { useNavigation } from '@/app/context';
import { Badge, Mark } from '@/components/Badge';
import { Line, Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { count, sentence } from '@/lib/text';

type Step = InboxShare['trace'][number];

/** A rule that fails one of these is about other shares, so it is folded away. */
const MATCHES = ['sender', 'content_types', 'scope'];

const TONES = { accept: 'good', reject: 'bad', review: 'warn' } as const;

/** Each rule that was tried, with what it required beside what the share has. */
export function Trace({ trace }: { trace: Step[] }) {
  const [all, setAll] = useState(false);
  const shown = all
    ? trace
    : trace.filter((step) => step.conditions.every(({ name, holds }) => holds || !MATCHES.includes(name)));
  return (
    <ul className="card rows">
      {shown.map((step) => (
        <RuleStep key={`${step.policy_id} ${step.rule}`} step={step} />
      ))}
      {!trace.some((step) => step.decided) && (
        <Line
          title={trace.length ? 'No rule decided' : 'No rule was tried'}
          note="A sound share that no rule decides is left to a person."
        />
      )}
      {shown.length < trace.length && (
        <li className="small">
          <Link
            onClick={() => setAll(true)}
          >{`Show ${count(trace.length - shown.length, 'rule')} for other senders, content or scopes`}</Link>
        </li>
      )}
    </ul>
  );
}

function RuleStep({ step }: { step: Step }) {
  const { go } = useNavigation();
  const pattern = step.peer_pattern;
  return (
    <li>
      <div className="row top">
        <div className="grow">
          <strong>
            {step.rule + 1} · {sentence(step.action)} from{' '}
            {pattern === '*' ? (
              'anyone'
            ) : (
              <code>
                <Plain>{pattern}</Plain>
              </code>
            )}
          </strong>{' '}
          <span className="small">
            in <Link onClick={() => go({ screen: 'policies', id: step.policy_id })}>{step.policy_name}</Link>, version{' '}
            {step.version}
          </span>
        </div>
        <span className="fixed">
          {step.decided ? <Badge tone={TONES[step.action]}>Decided</Badge> : <Badge>Passed over</Badge>}
        </span>
      </div>
      {step.conditions.length > 0 && (
        <table className="conditions">
          <thead className="small">
            <tr>
              <th>Condition</th>
              <th>This share</th>
              <th>Required</th>
            </tr>
          </thead>
          <tbody>
            {step.conditions.map(({ name, holds, actual, required }) => (
              <tr key={name}>
                <td>
                  <span className="row">
                    <Mark holds={holds} /> {sentence(name)}
                  </span>
                </td>
                <td className={holds ? undefined : 'unmet'}>
                  <Plain>{actual}</Plain>
                </td>
                <td>
                  <Plain>
                    {name === 'confidence' ? `${required} or more` : required === '*' ? 'anyone' : required}
                  </Plain>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </li>
  );
}
