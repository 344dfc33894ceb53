import { useState, type ReactNode } from 'react';
import type { InboxShare } from '@/api/types';
import { Badge, Mark } from '@/components/Badge';
import { Line, Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { count, sentence } from '@/lib/text';

type Step = InboxShare['trace'][number];

/** A rule that fails one of these is about other shares, so it is folded away. */
const MATCHES: Step['conditions'][number]['name'][] = ['sender', 'content_types', 'scope'];

const OUTCOMES = {
  accept: <Badge tone="good">Accepts</Badge>,
  reject: <Badge tone="bad">Rejects</Badge>,
  review: <Badge tone="warn">Leaves it to a person</Badge>,
} satisfies Record<Step['action'], ReactNode>;

/** What a rule meant for the share. `binding` is the rule that asks for a second person, if one does. */
function outcome(step: Step, binding: Step | undefined): ReactNode {
  if (step === binding)
    return <Badge tone="warn">{step.decided ? 'Asks for two people' : 'Still asks for two people'}</Badge>;
  if (!step.decided) return <Badge>Passed over</Badge>;
  return step.action === 'accept' && binding ? <Badge tone="warn">Cannot accept alone</Badge> : OUTCOMES[step.action];
}

/** Each rule that was tried, with what it required beside what the share has. */
export function Trace({ share: { trace, approvals_step } }: { share: InboxShare }) {
  const [all, setAll] = useState(false);
  const binding = trace[approvals_step ?? -1];
  const shown = all
    ? trace
    : trace.filter((step) => step.conditions.every(({ name, holds }) => holds || !MATCHES.includes(name)));
  return (
    <ul className="card rows">
      {shown.map((step) => (
        <RuleStep key={`${step.policy_id} ${step.rule}`} step={step} outcome={outcome(step, binding)} />
      ))}
      {!trace.some((step) => step.decided) && (
        <Line
          title={trace.length ? 'No rule decided' : 'No rule was tried'}
          note={
            binding
              ? 'A weaker share never needs fewer people than a sound one, so two must accept it.'
              : 'A sound share that no rule decides is left to a person.'
          }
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

function RuleStep({ step, outcome }: { step: Step; outcome: ReactNode }) {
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
        <span className="fixed">{outcome}</span>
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
