import { useState, type ReactNode } from 'react';
import type { InboxShare } from '@/api/types';
import { Badge, Mark } from '@/components/Badge';
import { Line, Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { count, sentence } from '@/lib/text';
import { FINDING_KINDS } from '@/parts/findings/kinds';
import './trace.css';

type Step = InboxShare['trace'][number];
type Aspect = Step['conditions'][number]['name'];

/** A rule that fails one of these is about other shares, so it is folded away. */
const MATCHES: Aspect[] = ['sender', 'recipient', 'content_types', 'scope', 'flagged', 'text'];

const WORDS = {
  in: {
    rule: { accept: 'Accept from', reject: 'Reject from', review: 'Review from' },
    did: { accept: 'Accepts', reject: 'Rejects', review: 'Leaves it to a person' },
    notAlone: 'Cannot accept alone',
    sender: 'Sender',
    others: 'senders',
    noRule: 'A sound share that no rule decides is left to a person.',
    stillTwo: 'A weaker share never needs fewer people than a sound one, so two must accept it.',
  },
  out: {
    rule: { accept: 'Send to', reject: 'Refuse shares to', review: 'Hold shares to' },
    did: { accept: 'Sends', reject: 'Refuses', review: 'Holds it for a person' },
    notAlone: 'Cannot send alone',
    sender: 'Sending agent',
    others: 'agents, recipients',
    noRule: 'Without a rule, a clean share goes to a trusted peer, and any other is held.',
    stillTwo: 'A riskier share never needs fewer people than a clean one, so two must release it.',
  },
};
type Words = (typeof WORDS)['in'];

const TONES = { accept: 'good', reject: 'bad', review: 'warn' } as const;

/** What a rule meant for the share. `binding` is the rule that asks for a second person, if one does. */
function outcome(step: Step, binding: Step | undefined, words: Words): ReactNode {
  if (step === binding)
    return <Badge tone="warn">{step.decided ? 'Asks for two people' : 'Still asks for two people'}</Badge>;
  if (!step.decided) return <Badge>Passed over</Badge>;
  if (step.action === 'accept' && binding) return <Badge tone="warn">{words.notAlone}</Badge>;
  return <Badge tone={TONES[step.action]}>{words.did[step.action]}</Badge>;
}

const isOfFindings = (name: Aspect) => name === 'findings' || name === 'flagged';

/** The ship lists findings by the names that rules use. */
const namingKinds = (text: string) =>
  Object.entries(FINDING_KINDS).reduce((named, [kind, name]) => named.replace(kind, name), text);

function requirement(name: Aspect, required: string): string {
  if (name === 'confidence') return `${required} or more`;
  if (isOfFindings(name)) return namingKinds(required);
  return required === '*' ? 'anyone' : required;
}

interface Props {
  share: Pick<InboxShare, 'trace' | 'approvals_step'>;
  direction: keyof typeof WORDS;
}

/** Each rule that was tried, with what it required beside what the share has. */
export function Trace({ share: { trace, approvals_step }, direction }: Props) {
  const words = WORDS[direction];
  const [all, setAll] = useState(false);
  const binding = trace[approvals_step ?? -1];
  const shown = all
    ? trace
    : trace.filter((step) => step.conditions.every(({ name, holds }) => holds || !MATCHES.includes(name)));
  return (
    <ul className="card rows">
      {shown.map((step) => (
        <RuleStep
          key={`${step.policy_id} ${step.rule}`}
          step={step}
          words={words}
          outcome={outcome(step, binding, words)}
        />
      ))}
      {!trace.some((step) => step.decided) && (
        <Line
          title={trace.length ? 'No rule decided' : 'No rule was tried'}
          note={binding ? words.stillTwo : words.noRule}
        />
      )}
      {shown.length < trace.length && (
        <li className="small">
          <Link
            onClick={() => setAll(true)}
          >{`Show ${count(trace.length - shown.length, 'rule')} for other ${words.others}, content or scopes`}</Link>
        </li>
      )}
    </ul>
  );
}

function RuleStep({ step, words, outcome }: { step: Step; words: Words; outcome: ReactNode }) {
  const { go } = useNavigation();
  const pattern = step.peer_pattern;
  return (
    <li>
      <div className="row top">
        <div className="grow">
          <strong>
            {step.rule + 1} · {words.rule[step.action]}{' '}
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
                    <Mark holds={holds} /> {name === 'sender' ? words.sender : sentence(name)}
                  </span>
                </td>
                <td className={holds ? undefined : 'unmet'}>
                  <Plain>{isOfFindings(name) ? namingKinds(actual) : actual}</Plain>
                </td>
                <td>
                  <Plain>{requirement(name, required)}</Plain>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </li>
  );
}
