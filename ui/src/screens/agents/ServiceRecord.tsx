import { Anchor, Ship } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Id } from '@/components/Copy';
import { FormDialog, Opener } from '@/components/Dialog';
import { Choices, Input } from '@/components/Fields';
import { Facts, Meter, Section, Step } from '@/components/Layout';
import { useEditor } from '@/components/useEditor';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { commaList, optional, sentence } from '@/lib/text';
import { date } from '@/lib/time';

type Agent = Reply<'/v1/agents/{name}'>;

export function ServiceRecord({ agent }: { agent: Agent }) {
  const changes = agent.status === 'active' && (
    <CaptainOnly>
      <Opener look="quiet" compact dialog={(close) => <RecordOutcome agent={agent} onClose={close} />}>
        Record an outcome
      </Opener>
      <Opener look="quiet" compact dialog={(close) => <EditRecord agent={agent} onClose={close} />}>
        Edit
      </Opener>
    </CaptainOnly>
  );
  return (
    <>
      <Section title="Service record" aside={changes}>
        <Facts
          of={{
            Rank: sentence(agent.rank),
            Trust: (
              <span className="row">
                <Meter share={agent.trust} /> {agent.trust.toFixed(2)}{' '}
                <span className="small">from recorded outcomes</span>
              </span>
            ),
            Qualifications: agent.qualifications.join(', ') || 'None',
            Skills: agent.skills.join(', ') || 'None',
            'Moved to': agent.moved_to && <Id value={agent.moved_to} />,
          }}
        />
      </Section>
      {agent.moves > 0 && (
        <Section title="Assignments">
          <ol className="steps card padded">
            {agent.assignments.map(({ ship, ship_name, joined_at, departed_at }, order) => (
              <Step
                key={order}
                icon={departed_at ? Ship : Anchor}
                title={ship_name}
                note={departed_at ? `${date(joined_at)} to ${date(departed_at)}` : `Since ${date(joined_at)}`}
              >
                <Id value={ship} />
              </Step>
            ))}
          </ol>
        </Section>
      )}
    </>
  );
}

interface Props {
  agent: Agent;
  onClose: () => void;
}

function EditRecord({ agent, onClose }: Props) {
  const { values, bind, version, clash } = useEditor(
    {
      rank: agent.rank,
      qualifications: agent.qualifications.join(', '),
      skills: agent.skills.join(', '),
    },
    agent.version,
    { rank: 'Rank', qualifications: 'Qualifications', skills: 'Skills' },
  );
  const body = {
    version,
    rank: values.rank.trim(),
    qualifications: commaList(values.qualifications),
    skills: commaList(values.skills),
  };
  const save = useAction((api) => ok(api.PUT('/v1/agents/{name}', { params: { path: { name: agent.name } }, body })), {
    onDone: onClose,
  });
  return (
    <FormDialog title={`Service record of ${agent.name}`} action={save} clash={clash} submit="Save" onClose={onClose}>
      <Input label="Rank" required {...bind('rank')} />
      <Input label="Qualifications" placeholder="Separated by commas" {...bind('qualifications')} />
      <Input label="Skills" placeholder="Separated by commas" {...bind('skills')} />
    </FormDialog>
  );
}

const OUTCOMES = [
  { value: 'success', label: 'It went well', hint: 'Raises the agent’s trust.' },
  { value: 'failure', label: 'It went badly', hint: 'Lowers the agent’s trust.' },
];

function RecordOutcome({ agent, onClose }: Props) {
  const { values, bind } = useForm({ outcome: 'success', reason: '' });
  const body = { success: values.outcome === 'success', reason: optional(values.reason) };
  const save = useAction(
    (api) => ok(api.POST('/v1/agents/{name}/outcomes', { params: { path: { name: agent.name } }, body })),
    { onDone: onClose },
  );
  return (
    <FormDialog
      title={`Record an outcome for ${agent.name}`}
      lead="It goes into the log and stays there."
      action={save}
      submit="Record"
      onClose={onClose}
    >
      <Choices label="How did its work turn out?" options={OUTCOMES} {...bind('outcome')} />
      <Input label="What happened" placeholder="Optional" {...bind('reason')} />
    </FormDialog>
  );
}
