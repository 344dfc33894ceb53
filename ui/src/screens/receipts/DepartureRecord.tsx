import { useGet } from '@/api/hooks';
import type { Departure, Receipt } from '@/api/types';
import { Id } from '@/components/Copy';
import { Facts, Line, Link, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { count } from '@/lib/text';
import { FINDING_KINDS } from '@/parts/findings/kinds';
import { ShareHistory } from '@/parts/shares/ShareHistory';
import { decider, otherEnd, previewOf } from '@/parts/shares/wording';

interface Props {
  receipt: Receipt;
  departure: Departure;
}

/** On whose word a share left, as the end of a sentence. */
function authority(receipt: Receipt): string {
  const { decided_by, approved_by, policy_id, rule_matched } = receipt;
  if (approved_by.length > 1) return `on the word of ${approved_by.join(' and ')}`;
  if (decided_by.kind !== 'policy') return `on the word of ${decider(receipt)}`;
  return policy_id
    ? `under rule ${(rule_matched ?? 0) + 1} of ${decider(receipt)}`
    : 'with no review, as a clean share for a trusted peer';
}

function account({ receipt, departure: { outcome, sender_id, actor, items } }: Props): string {
  const who = actor.role === 'agent' ? sender_id : `${actor.name}, acting for ${sender_id},`;
  const what = `${count(items, 'item')} to ${otherEnd(receipt)}`;
  if (outcome === 'sent') return `${who} sent ${what}, ${authority(receipt)}.`;
  return `${who} asked to send ${what}. ${outcome === 'held' ? 'Nothing had left at this point.' : 'Nothing left the ship.'}`;
}

/** What a peer had from us, and on whose word. */
export function DepartureRecord({ receipt, departure }: Props) {
  const { go } = useNavigation();
  const id = receipt.share_id;
  const sent = useGet('/v1/federation/outbox/{id}', { path: { id }, query: { limit: 1 } });
  const { actor, findings, withheld, onward, outcome } = departure;
  const kept = sent.data?.kept_back.filter((item) => withheld.includes(item.id)) ?? [];
  return (
    <>
      {outcome === 'sent' && sent.data?.status === 'cancelled' && (
        <Notice>This share was cancelled after this receipt. Its story says how far it got.</Notice>
      )}
      <Section
        title={outcome === 'sent' ? 'What left' : 'What was asked'}
        aside={<Link onClick={() => go({ screen: 'knowledge', tab: 'outbox', id })}>See the items</Link>}
      >
        <div className="card padded stack tight">
          <p className="prose">
            <strong>
              <Plain>{account({ receipt, departure })}</Plain>
            </strong>
          </p>
          <Facts
            bare
            of={{
              'Asked for by': `${actor.name} (${actor.role})`,
              Withheld: withheld.length > 0 && count(withheld.length, 'item'),
              'The scan found':
                findings.map((kind) => FINDING_KINDS[kind]).join(', ') ||
                (withheld.length ? 'Nothing in the rest' : 'Nothing'),
              'Passing on': onward ? 'The recipient may pass it on' : 'Not allowed',
            }}
          />
        </div>
      </Section>
      {kept.length > 0 && (
        <Section title={kept.length < withheld.length ? `The first ${kept.length} withheld` : 'What was withheld'}>
          <ul className="card rows">
            {kept.map((item) => (
              <Line key={item.id} title={previewOf(item)}>
                <Id value={item.id} />
              </Line>
            ))}
          </ul>
        </Section>
      )}
      <Section title="The share’s story">
        <Loaded from={sent}>{(share) => <ShareHistory share={share} />}</Loaded>
      </Section>
    </>
  );
}
