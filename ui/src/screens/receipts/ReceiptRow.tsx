import { ArrowDownLeft, ArrowUpRight } from 'lucide-react';
import type { Receipt } from '@/api/types';
import { Status } from '@/components/Badge';
import { Plain } from '@/components/Plain';
import { dotted } from '@/lib/text';
import { clock } from '@/lib/time';
import { Verdict } from '@/parts/shares/Verdict';
import { decider, otherEnd } from '@/parts/shares/wording';

export function ReceiptRow({ receipt }: { receipt: Receipt }) {
  const { departure, decision } = receipt;
  const Arrow = departure ? ArrowUpRight : ArrowDownLeft;
  return (
    <>
      <div className="row">
        <Arrow className="muted" />
        <strong className="grow clip">
          {departure ? 'To' : 'From'} <Plain>{otherEnd(receipt)}</Plain>
        </strong>
        {departure?.outcome === 'cancelled' ? (
          <Status value="cancelled" />
        ) : (
          <Verdict decision={decision} direction={departure ? 'out' : 'in'} />
        )}
      </div>
      <div className="row small">
        <span className="grow clip">
          <Plain>{dotted(departure && `From ${departure.sender_id}`, `By ${decider(receipt)}`)}</Plain>
        </span>
        <span className="fixed">{clock(receipt.timestamp)}</span>
      </div>
    </>
  );
}
