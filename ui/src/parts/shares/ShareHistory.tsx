import { Ban, Check, Clock, Ellipsis, Inbox, Repeat, Send, X } from 'lucide-react';
import type { InboxShare, Receipt, Reply, Withdrawn } from '@/api/types';
import { Id } from '@/components/Copy';
import { Link, Step } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { useFolded } from '@/lib/hooks';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { WithdrawalId } from '@/parts/withdrawals/Marks';
import { causeIcon, whenAndWhy, withdrawalSentence } from '@/parts/withdrawals/wording';
import { wordOf } from './signatures';
import { cargo, contents, decisionSentence, previewOf, senderAddress, statusWord } from './wording';

type SentShare = Reply<'/v1/federation/outbox/{id}'>;

const LOOKS = {
  accepted: { icon: Check, tone: 'good' },
  rejected: { icon: X, tone: 'bad' },
  review: { icon: Clock, tone: 'warn' },
} as const;

const looksOf = ({ decision, departure }: Receipt) =>
  departure?.outcome === 'cancelled' ? { icon: Ban } : LOOKS[decision];

const quoted = (share: { preview: string }) => (share.preview ? `“${share.preview}”` : previewOf(share));

const reasonOf = ({ reason, reason_hash }: Receipt) =>
  reason ? `“${reason}”` : reason_hash && 'Its reason was erased';

const teamOf = ({ team_readers }: Receipt) => team_readers && `also for ${team_readers.join(', ')}`;

const partOf = ({ part }: Receipt) =>
  part && `${count(part.accepted.length, 'item')} taken, ${part.left_out.length.toLocaleString('en')} left out`;

/** What has withdrawn any of a share's loaded items, each once. */
export function withdrawalsIn(share: InboxShare | SentShare): Withdrawn[] {
  const all = [share, ...share.items].flatMap(({ withdrawal }) => withdrawal ?? []);
  return [...new Map(all.map((withdrawn) => [withdrawn.withdrawal_id ?? withdrawn.cause, withdrawn])).values()];
}

/** One share, incoming or outgoing, from its beginning to its last decision or withdrawal. */
export function ShareHistory({ share }: { share: InboxShare | SentShare }) {
  const { place, go, move } = useNavigation();
  // Going to the screen afresh would lose the place in its list.
  const open = (id: string) => (place.screen === 'receipts' ? move({ id }) : go({ screen: 'receipts', id }));
  const receipts = share.receipts.toSorted((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp));
  const { folded, unfold } = useFolded(receipts.length);
  const outgoing = 'sent_at' in share;
  const steps = receipts.slice(folded).map((receipt) => ({
    at: Date.parse(receipt.timestamp),
    step: (
      <Step
        key={receipt.receipt_id}
        {...looksOf(receipt)}
        title={decisionSentence(receipt)}
        note={dotted(
          moment(receipt.timestamp),
          receipt.departure && cargo(receipt.departure),
          partOf(receipt),
          teamOf(receipt),
          reasonOf(receipt),
          wordOf(receipt),
        )}
      >
        <Id value={receipt.receipt_id} onOpen={() => open(receipt.receipt_id)} />
      </Step>
    ),
  }));
  if (outgoing) {
    // By the peer's clock, its answer may seem older than our last receipt.
    const at = Math.max(steps.at(-1)?.at ?? 0, Date.parse(share.decided_at ?? share.sent_at));
    steps.push({ at, step: <Answer key="answer" share={share} /> });
  }
  for (const withdrawn of withdrawalsIn(share)) {
    const at = withdrawn.time ? Date.parse(withdrawn.time) : Number.MAX_SAFE_INTEGER;
    steps.push({ at, step: <Withdrawal key={withdrawn.withdrawal_id ?? withdrawn.cause} withdrawn={withdrawn} /> });
  }
  return (
    <ol className="steps card padded">
      {outgoing ? <Request share={share} time={receipts[0]?.timestamp ?? share.sent_at} /> : <Arrival share={share} />}
      {folded > 0 && (
        <Step icon={Ellipsis} title={<Link onClick={unfold}>{`Show ${count(folded, 'earlier receipt')}`}</Link>} />
      )}
      {steps.toSorted((a, b) => a.at - b.at).map(({ step }) => step)}
    </ol>
  );
}

function Withdrawal({ withdrawn }: { withdrawn: Withdrawn }) {
  return (
    <Step icon={causeIcon(withdrawn)} tone="bad" title={withdrawalSentence(withdrawn)} note={whenAndWhy(withdrawn)}>
      <WithdrawalId id={withdrawn.withdrawal_id} />
    </Step>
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
  const { share_id: id, sent_by, sender_id, recipient_id, standing_share_id: standing } = share;
  if (standing) {
    return (
      <Step
        icon={Repeat}
        title={`A standing share took it from ${sender_id} for ${recipient_id}`}
        note={dotted(moment(time), quoted(share))}
      >
        <Id value={standing} onOpen={() => go({ screen: 'knowledge', tab: 'standing', id: standing })} />
      </Step>
    );
  }
  const asker = sent_by ? `${sent_by}, acting for ${sender_id},` : sender_id;
  return (
    <Step icon={Send} title={`${asker} asked to share with ${recipient_id}`} note={dotted(moment(time), quoted(share))}>
      <Id value={id} onOpen={() => go({ screen: 'knowledge', tab: 'outbox', id })} />
    </Step>
  );
}

/** What became of a share after its last receipt. */
function Answer({ share }: { share: SentShare }) {
  const { status, peer_name, decided_at, reason, receipts } = share;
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
      return <Step {...LOOKS.accepted} title={`${statusWord(share)} on ${peer_name}`} note={note} />;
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
