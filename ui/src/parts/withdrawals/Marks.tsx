// The small forms in which a withdrawal shows beside what it withdrew.
import type { Item, Withdrawn } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { dotted } from '@/lib/text';
import { causeIcon, causeWord, quotedReason, withdrawalSentence } from './wording';

export function CauseBadge({ withdrawn }: { withdrawn: Withdrawn }) {
  return (
    <span className="fixed">
      <Badge tone="bad" icon={causeIcon(withdrawn)}>
        {causeWord(withdrawn)}
      </Badge>
    </span>
  );
}

/** Nothing for an item that stands. */
export function ItemState({ item: { status, withdrawal } }: { item: Item }) {
  if (status === 'active') return null;
  return withdrawal && status !== 'erased' ? <CauseBadge withdrawn={withdrawal} /> : <Status value={status} />;
}

/** The end of a share's row in a list. */
export function RowMark({ withdrawn }: { withdrawn: Withdrawn }) {
  return (
    <>
      <CauseBadge withdrawn={withdrawn} />
      <span className="small grow clip">
        <Plain>{quotedReason(withdrawn)}</Plain>
      </span>
    </>
  );
}

/** A line under an item's text. */
export function WithdrawnNote({ withdrawn }: { withdrawn: Withdrawn }) {
  const Icon = causeIcon(withdrawn);
  return (
    <span className="row small">
      <Icon className="bad" />
      <Plain>{dotted(withdrawalSentence(withdrawn), quotedReason(withdrawn))}</Plain>
    </span>
  );
}

export function WithdrawalId({ id }: { id: string | null | undefined }) {
  const { go } = useNavigation();
  return id && <Id value={id} onOpen={() => go({ screen: 'knowledge', tab: 'withdrawals', id })} />;
}
