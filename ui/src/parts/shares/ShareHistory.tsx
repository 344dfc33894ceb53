import { Check, Clock, Ellipsis, Inbox, X } from 'lucide-react';
import type { InboxShare } from '@/api/types';
import { Id } from '@/components/Copy';
import { Link, Step } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { useFolded } from '@/lib/hooks';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { contents, decisionSentence, previewOf, senderAddress } from './wording';

const LOOKS = {
  accepted: { icon: Check, tone: 'good' },
  rejected: { icon: X, tone: 'bad' },
  review: { icon: Clock, tone: 'warn' },
} as const;

/** One share from its arrival to its last decision. */
export function ShareHistory({ share }: { share: InboxShare }) {
  const { place, go, move } = useNavigation();
  // Going to the screen afresh would lose the place in its list.
  const open = (id: string) => (place.screen === 'receipts' ? move({ id }) : go({ screen: 'receipts', id }));
  const receipts = share.receipts.toSorted((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp));
  const { folded, unfold } = useFolded(receipts.length);
  return (
    <ol className="steps card padded">
      <Step
        icon={Inbox}
        title={`${senderAddress(share)} sent ${contents(share.payload_summary)} to ${share.recipient_id}`}
        note={dotted(`Received ${moment(share.received_at)}`, share.preview ? `“${share.preview}”` : previewOf(share))}
      >
        <Id value={share.share_id} onOpen={() => go({ screen: 'inbox', tab: share.status, id: share.share_id })} />
      </Step>
      {folded > 0 && (
        <Step icon={Ellipsis} title={<Link onClick={unfold}>{`Show ${count(folded, 'earlier receipt')}`}</Link>} />
      )}
      {receipts.slice(folded).map((receipt) => (
        <Step
          key={receipt.receipt_id}
          {...LOOKS[receipt.decision]}
          title={decisionSentence(receipt)}
          note={dotted(moment(receipt.timestamp), receipt.reason && `“${receipt.reason}”`)}
        >
          <Id value={receipt.receipt_id} onOpen={() => open(receipt.receipt_id)} />
        </Step>
      ))}
    </ol>
  );
}
