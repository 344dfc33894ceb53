import { useState } from 'react';
import type { InboxRow } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Checkbox } from '@/components/Fields';
import { Detail, Line, Link } from '@/components/Layout';
import { Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { Flags } from '@/parts/findings/Flags';
import { isLarge } from '@/parts/items/Reasoning';
import { contents, senderAddress } from '@/parts/shares/wording';
import { DecisionBar, type Deciding } from './DecisionBar';
import { useBatchTicks } from './ticks';

const PAGE = 200;

interface Props {
  shares: InboxRow[];
  deciding: Deciding;
  onRead: (id: string) => void;
}

/** The marked shares, to be decided together. */
export function Batch({ shares, deciding, onRead }: Props) {
  const [shown, setShown] = useState(PAGE);
  const { ticked, error } = useBatchTicks(shares);
  const tickedIn = (share: InboxRow) => ticked?.[share.share_id]?.length ?? 0;
  const inTeams = shares.filter((share) => share.readers.length > 1);
  const forTeams = inTeams.filter((share) => deciding.readersOf(share).length > 1).length;
  const showMore = <Link onClick={() => setShown(shown + PAGE)}>Show more</Link>;
  const large = shares.filter((share) => isLarge(share.disclosed_count));
  const items = large.reduce((sum, share) => sum + share.disclosed_count, 0);
  const flagged = shares.filter((share) => share.finding_kinds.length > 0).length;
  const caution = {
    title: `Accept ${count(large.length, 'large share')} unread?`,
    lead: `That is ${count(items, 'item')}, of which the list shows one line to a share. Open a share to read or search it.`,
    body: (
      <>
        {flagged > 0 && (
          <Notice tone="warn">{`${count(flagged, 'share has', 'shares have')} flagged items. Any that you have not left out would come in.`}</Notice>
        )}
        <p>Agents can read all that you accept, until you recall it.</p>
      </>
    ),
  };
  return (
    <Detail
      title={`${count(shares.length, 'share')} marked`}
      lead="Each gets its own signed receipt. You have five seconds to undo the decision."
      footer={
        <DecisionBar
          {...deciding}
          onDecide={(verdict) => deciding.onDecide(verdict, { except: ticked })}
          blocked={{ accept: !ticked && (error?.message ?? 'Finding the items that you ticked') }}
          many={shares.length}
          caution={large.length ? caution : undefined}
        />
      }
    >
      {inTeams.length > 0 && (
        <Notice title={`A whole team will read ${count(forTeams, 'share')} of these`}>
          <Checkbox label="Accept each for its recipient only" value={forTeams === 0} onChange={deciding.onAlone} />
        </Notice>
      )}
      <ul className="card rows">
        {shares.slice(0, shown).map((share) => (
          <Line
            key={share.share_id}
            title={<Link onClick={() => onRead(share.share_id)}>{share.preview}</Link>}
            note={dotted(
              senderAddress(share),
              contents(share.payload_summary),
              tickedIn(share) > 0 && `without ${count(tickedIn(share), 'item')} that you ticked`,
              share.readers.length > 1 && `will be read by ${deciding.readersOf(share).join(', ')}`,
            )}
          >
            <Flags kinds={share.finding_kinds} />
            {share.hold && <Badge tone="warn">{share.hold}</Badge>}
          </Line>
        ))}
        {shares.length > shown && <Line title={showMore} />}
      </ul>
    </Detail>
  );
}
