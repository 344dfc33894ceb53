import { GitCompareArrows } from 'lucide-react';
import { Badge } from '@/components/Badge';
import { Line, Link, Section } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { count, dotted, listed } from '@/lib/text';
import { moment } from '@/lib/time';
import { previewOf, senderAddress } from '@/parts/shares/wording';
import type { Plan, Twin } from './usePlan';

const DIFFERENCES: Record<Twin['differs'][number], (twin: Twin) => string> = {
  sender: () => 'another sender',
  recipient: () => 'another recipient',
  workspace: ({ workspace }) => `the workspace ${workspace}`,
  scope: ({ scope }) => `the scope ${scope}`,
  readers: ({ readers }) => `other readers (${listed(readers)})`,
  onward: ({ onward }) => (onward ? 'leave to pass it on' : 'no leave to pass it on'),
  approvals: () => 'other approvals',
  standing: ({ cannot_accept, withdrawal }) => {
    if (cannot_accept) return 'a bar on accepting it';
    return withdrawal ? 'a withdrawal' : 'nothing standing against it';
  },
};

/** The other pending shares that say the same as this one, and those on its subject. */
export function Similar({ plan, decides }: { plan: Plan; decides: boolean }) {
  const { move } = useNavigation();
  const { twins, sameSubject } = plan;
  return (
    <>
      {twins.length > 0 && (
        <Section
          title={`${count(twins.length, 'more share says', 'more shares say')} the same`}
          aside={<span className="small">Each gets its own receipt</span>}
        >
          <ul className="card rows">
            {twins.map((twin) => {
              const route = `From ${senderAddress(twin)} to ${twin.recipient_id}`;
              const differs = twin.differs.map((difference) => DIFFERENCES[difference](twin));
              return (
                <Line
                  key={twin.share_id}
                  title={<Link onClick={() => move({ id: twin.share_id })}>{route}</Link>}
                  note={dotted(moment(twin.received_at), differs.length > 0 && `It has ${differs.join(', ')}`)}
                >
                  {differs.length > 0 && (
                    <span className="fixed">
                      <Badge tone="warn" icon={GitCompareArrows}>
                        Differs
                      </Badge>
                    </span>
                  )}
                  {decides && (
                    <label className="row small fixed">
                      <input
                        type="checkbox"
                        aria-label={`Decide with it: ${route}`}
                        checked={plan.goesAlong(twin)}
                        onChange={(event) => plan.setAlong(twin, event.target.checked)}
                      />
                      Decide with it
                    </label>
                  )}
                </Line>
              );
            })}
          </ul>
        </Section>
      )}
      {sameSubject.length > 0 && (
        <Section title="Also waiting on this subject">
          <ul className="card rows">
            {sameSubject.map((other) => (
              <Line
                key={other.share_id}
                icon={GitCompareArrows}
                title={<Link onClick={() => move({ id: other.share_id })}>{previewOf(other)}</Link>}
                note={dotted(senderAddress(other), moment(other.received_at), 'may agree or disagree')}
              />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}
