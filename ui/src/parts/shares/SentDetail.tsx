import { EyeOff } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SentShare } from '@/api/types';
import { Status } from '@/components/Badge';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Facts, Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { itemPlace } from '@/parts/items/itemPlace';
import { ItemRows } from '@/parts/items/Reasoning';
import { Disclosure } from './Disclosure';
import { FATES } from './fates';
import { ShareHistory } from './ShareHistory';
import { Trace } from './Trace';
import type { Trimming } from './trimming';
import { contents, previewOf, statusWord } from './wording';

interface Props {
  share: SentShare;
  onAll: () => void;
  trimming?: Trimming;
  footer: ReactNode;
}

/** The heading of a share's items, and the verb for those that it discloses. */
function tense({ status, share }: SentShare): [string, string] {
  if (status === 'held') return ['All that would leave', 'Would travel'];
  if (status === 'queued') return ['All that is on its way', 'Travels'];
  // One that was cancelled after a sending attempt may have arrived all the same.
  if (status === 'cancelled' && share) return ['What may have left', 'May have travelled'];
  return share ? ['What left the ship', 'Travelled'] : ['What would have left', 'Would have travelled'];
}

/** One of our shares. While it is held its items come first, and afterwards its fate. */
export function SentDetail({ share, onAll, trimming, footer }: Props) {
  const held = share.status === 'held';
  const [heading, travelled] = tense(share);
  const story = (
    <Section title={held ? 'So far' : 'Its fate'}>
      <ShareHistory share={share} />
    </Section>
  );
  return (
    <Detail
      title={`${contents(share.payload_summary)} to ${share.recipient_id}`}
      lead={dotted(
        `From ${share.sender_id}`,
        share.sent_by && `sent in its name by ${share.sent_by}`,
        moment(share.sent_at),
        share.onward && 'may be passed on',
      )}
      actions={
        <>
          <Status value={share.status} word={statusWord(share)} />
          <Id value={share.share_id} />
          <RawJson title="Sent share" value={share} />
        </>
      }
      footer={footer}
    >
      {!share.share && <Aboard share={share} />}
      {!held && story}
      {!held && (
        <Facts
          of={{
            Chosen: contents(share.payload_summary),
            [travelled]: `${count(share.disclosed_count, 'item')} in full, support included`,
            Withheld: share.withheld_count > 0 && count(share.withheld_count, 'item'),
          }}
        />
      )}
      {share.left_out.length > 0 && (
        <Section title={`${count(share.left_out.length, 'item')} left out on ${share.peer_name}`}>
          <ItemRows items={share.items.filter((item) => item.left_out)} total={share.left_out.length} onAll={onAll} />
        </Section>
      )}
      <Disclosure title={heading} share={share} chosen={share.payload_summary} onAll={onAll} trimming={trimming} />
      {share.kept_back.length > 0 && <KeptBack share={share} />}
      {(held || share.trace.length > 0) && (
        <Section title={held ? 'What today’s policies say' : 'What the policies said'}>
          <Trace share={share} direction="out" />
        </Section>
      )}
      {held && story}
    </Detail>
  );
}

/** Why a share has not left. */
function Aboard({ share: { status, hold, peer_name, approved_by, cannot_release } }: { share: SentShare }) {
  const nothing = `Nothing of it has reached ${peer_name}.`;
  if (status !== 'held') return <Notice title={FATES[status]}>{nothing}</Notice>;
  const approved = approved_by.length > 0 && `Approved so far by ${approved_by.join(' and ')}.`;
  return (
    <Notice tone="warn" title={`Held: ${hold ?? ''}`}>
      {[approved, cannot_release ?? nothing].filter(Boolean).join(' ')}
    </Notice>
  );
}

function KeptBack({ share: { kept_back, withheld_count } }: { share: SentShare }) {
  const { go } = useNavigation();
  return (
    <Section title="Kept back by those who approved it">
      <ul className="card rows">
        {kept_back.map((item) => (
          <Line key={item.id} icon={EyeOff} title={previewOf(item)}>
            <span className="fixed">
              <Id value={item.id} onOpen={() => go(itemPlace(item.id))} />
            </span>
          </Line>
        ))}
        {withheld_count > kept_back.length && (
          <Line title={`And ${count(withheld_count - kept_back.length, 'more item')}`} />
        )}
      </ul>
    </Section>
  );
}
