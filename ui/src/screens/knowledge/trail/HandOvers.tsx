// The shares and transfers by which an item came and went.
import { ArrowLeftRight, Check, CircleHelp, FileUp, PenLine, Send } from 'lucide-react';
import { Fragment } from 'react';
import type { Trail } from '@/api/types';
import { Status } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Line, Section } from '@/components/Layout';
import { useNavigation, type Place } from '@/context/navigation';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { withdrawalSentence } from '@/parts/withdrawals/wording';
import { Unlisted } from './Unlisted';

type Approval = NonNullable<Trail['arrivals'][number]['let_in']>;

const decider = ({ kind, by }: Approval) => (kind === 'policy' ? `policy: ${by}` : by);

function RecordId(place: Place & { id: string }) {
  const { go } = useNavigation();
  return (
    <span className="fixed">
      <Id value={place.id} onOpen={() => go(place)} />
    </span>
  );
}

export function Came({ trail }: { trail: Trail }) {
  const { arrivals, brought_from, item } = trail;
  return (
    <Section title="How it came">
      <ul className="card rows">
        {!arrivals.length && <Beginning trail={trail} />}
        {arrivals.map(({ share_id, sender, peer_name, received_at, let_in }) => (
          <Fragment key={share_id}>
            <Line icon={Send} title={`Sent by ${sender} on ${peer_name}`} note={moment(received_at)}>
              <RecordId screen="inbox" tab="accepted" id={share_id} />
            </Line>
            {let_in && (
              <Line
                icon={Check}
                tone="good"
                title={`Let in by ${decider(let_in)}`}
                note={dotted(moment(let_in.time), ...let_in.on_whose_word)}
              >
                <RecordId screen="receipts" id={let_in.receipt_id} />
              </Line>
            )}
          </Fragment>
        ))}
        <Unlisted listed={arrivals} total={trail.arrival_count} />
        {brought_from && <Line icon={ArrowLeftRight} title={`Came with ${item.agent} from ${brought_from}`} />}
      </ul>
    </Section>
  );
}

/** For an item that no share brought to this ship. */
function Beginning({ trail: { item, brought_from } }: { trail: Trail }) {
  const origin = item.foreign_origin;
  if (origin?.share_id === 'import') {
    return <Line icon={FileUp} title={`Imported from a file for ${item.agent}`} note={moment(origin.received_at)} />;
  }
  if (origin) {
    const title = `Said to come from ${origin.source_agent} on ${origin.source_ship_name}`;
    return <Line icon={CircleHelp} title={title} note="It was let in on another ship, which has the receipt." />;
  }
  const title = `Recorded on ${brought_from ? 'another' : 'this'} ship by ${item.agent}`;
  return <Line icon={PenLine} title={title} note={!brought_from && moment(item.created_at)} />;
}

export function WentOn({ trail: { item, shares, share_count, also_held_by, transfers } }: { trail: Trail }) {
  return (
    <Section title="Where it went on to">
      <ul className="card rows">
        {shares.map(({ share_id, sender, recipient, peer_name, status, sent_at, let_out, taken_back }) => (
          <Line
            key={share_id}
            icon={Send}
            title={`From ${sender} to ${recipient} on ${peer_name}`}
            note={dotted(
              moment(sent_at),
              let_out && `let out by ${decider(let_out)}`,
              taken_back && withdrawalSentence(taken_back),
            )}
          >
            <Status value={status} />
            <RecordId screen="knowledge" tab="outbox" id={share_id} />
          </Line>
        ))}
        <Unlisted listed={shares} total={share_count} />
        {also_held_by.map((ship) => (
          <Line key={ship} icon={Send} title={`To ${ship}`} note="By its own word, in a share that a restore lost." />
        ))}
        {transfers.map(({ transfer_id, peer_name, status, time }) => (
          <Line
            key={transfer_id}
            icon={ArrowLeftRight}
            title={`With ${item.agent} to ${peer_name}`}
            note={time && moment(time)}
          >
            <Status value={status} />
            <RecordId screen="transfers" id={transfer_id} />
          </Line>
        ))}
        {!shares.length && !also_held_by.length && !transfers.length && <Line title="Nowhere" />}
      </ul>
    </Section>
  );
}
