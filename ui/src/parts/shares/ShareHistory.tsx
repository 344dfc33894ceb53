import { Ban, Check, Clock, Ellipsis, Inbox, Send, X } from 'lucide-react';
import type { InboxShare, Receipt, Reply } from '@/api/types';
import { Id } from '@/components/Copy';
import { Link, Step } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { useFolded } from '@/lib/hooks';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { cargo, contents, decisionSentence, previewOf, senderAddress } from './wording';

type SentShare = Reply<'/v1/federation/outbox/{id}'>;

const LOOKS = {
  accepted: { icon: Check, tone: 'good' },
  rejected: { icon: X, tone: 'bad' },
  review: { icon: Clock, tone: 'warn' },
} as const;

const looksOf = ({ decision, departure }: Receipt) =>
  departure?.outcome === 'cancelled' ? { icon: Ban } : LOOKS[decision];

const quoted = (share: { preview: string }) => (share.preview ? `“${share.preview}”` : previewOf(share));

/** One share, incoming or outgoing, from its beginning to its last decision. */
export function ShareHistory({ share }: { share: InboxShare | SentShare }) {
  const { place, go, move } = useNavigation();
  // Going to the screen afresh would lose the place in its list.
  const open = (id: string) => (place.screen === 'receipts' ? move({ id }) : go({ screen: 'receipts', id }));
  const receipts = share.receipts.toSorted((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp));
  const { folded, unfold } = useFolded(receipts.length);
  const outgoing = 'sent_at' in share;
  return (
    <ol className="steps card padded">
      {outgoing ? <Request share={share} time={receipts[0]?.timestamp ?? share.sent_at} /> : <Arrival share={share} />}
      {folded > 0 && (
        <Step icon={Ellipsis} title={<Link onClick={unfold}>{`Show ${count(folded, 'earlier receipt')}`}</Link>} />
      )}
      {receipts.slice(folded).map((receipt) => (
        <Step
          key={receipt.receipt_id}
          {...looksOf(receipt)}
          title={decisionSentence(receipt)}
          note={dotted(
            moment(receipt.timestamp),
            receipt.departure && cargo(receipt.departure),
            receipt.reason && `“${receipt.reason}”`,
          )}
        >
          <Id value={receipt.receipt_id} onOpen={() => open(receipt.receipt_id)} />
        </Step>
      ))}
      {outgoing && <Answer share={share} />}
    </ol>
  );
}

function Arrival({ share }: { share: InboxShare }) {
  const { go } = useNavigation();
  return (
    <Step
      icon={Inbox}
      title={`${senderAddress(share)} sent ${contents(share.payload_summary)} to ${share.recipient_id}`}
      note={dotted(`Received ${moment(share.received_at)}`, quoted(share))}
    >
      <Id value={share.share_id} onOpen={() => go({ screen: 'inbox', tab: share.status, id: share.share_id })} />
    </Step>
  );
}

function Request({ share, time }: { share: SentShare; time: string }) {
  const { go } = useNavigation();
  const { share_id: id, sent_by, sender_id, recipient_id } = share;
  const asker = sent_by ? `${sent_by}, acting for ${sender_id},` : sender_id;
  return (
    <Step icon={Send} title={`${asker} asked to share with ${recipient_id}`} note={dotted(moment(time), quoted(share))}>
      <Id value={id} onOpen={() => go({ screen: 'knowledge', tab: 'outbox', id })} />
    </Step>
  );
}

/** What became of a share after its last receipt. */
function Answer({ share: { status, peer_name, decided_at, reason, receipts } }: { share: SentShare }) {
  const note = dotted(decided_at && moment(decided_at), ...(reason?.split('\n').map((line) => `“${line}”`) ?? []));
  switch (status) {
    case 'queued':
      return (
        <Step
          icon={Clock}
          title="Not delivered yet"
          note="The ship keeps trying, also after a restart, until the peer confirms it."
        />
      );
    case 'pending':
      return <Step {...LOOKS.review} title={`Delivered, and waiting for review on ${peer_name}`} />;
    case 'accepted':
      return <Step {...LOOKS.accepted} title={`Accepted on ${peer_name}`} note={note} />;
    case 'rejected':
      return <Step {...LOOKS.rejected} title={`Delivered, and rejected on ${peer_name}`} note={note} />;
    case 'cancelled':
      // A reset cancels what is on its way, and signs no receipt for that.
      if (receipts.some(({ departure }) => departure?.outcome === 'cancelled')) return null;
      return <Step icon={Ban} title="Cancelled on its way, so it may have arrived" note={note} />;
    case 'held':
    case 'refused':
      return null;
  }
}
