import { useState } from 'react';
import { useAction } from '@/api/hooks';
import type { InboxRow } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { Detail, Line, Meter } from '@/components/Layout';
import { toast } from '@/components/Toasts';
import { useKeys } from '@/lib/hooks';
import { count, dotted, optional } from '@/lib/text';
import { decide, type Verdict } from './decide';
import { contents, senderAddress } from './wording';

/** Decides all marked shares. Each gets its own receipt, and one that fails stays marked. */
export function Batch({ shares, onMarked }: { shares: InboxRow[]; onMarked: (ids: string[]) => void }) {
  const [reason, setReason] = useState('');
  const [progress, setProgress] = useState(0);
  const action = useAction(async (api, verdict: Verdict) => {
    const failures = new Map<string, string>();
    let waiting = 0;
    for (const [done, { share_id }] of shares.entries()) {
      setProgress(done / shares.length);
      try {
        if ((await decide(api, share_id, verdict, optional(reason))).status === 'pending') waiting += 1;
      } catch (error) {
        failures.set(share_id, (error as Error).message);
      }
    }
    onMarked([...failures.keys()]);
    const decided = `${count(shares.length - failures.size - waiting, 'share')} ${verdict}ed`;
    toast(dotted(decided, waiting > 0 && `${waiting} still need a second approval`));
    for (const message of new Set(failures.values())) toast(message, 'bad');
  });
  const run = (verdict: Verdict) => () => {
    if (!action.isPending) action.mutate(verdict);
  };
  useKeys({ a: run('accept'), r: run('reject'), Escape: () => onMarked([]) });

  return (
    <Detail
      title={`${count(shares.length, 'share')} marked`}
      lead="Each gets its own signed receipt. A decision cannot be taken back."
      actions={<Button onClick={() => onMarked([])}>Clear marks</Button>}
      footer={
        action.isPending ? (
          <Meter label="Deciding" share={progress} />
        ) : (
          <>
            <div className="reason">
              <Input
                bare
                label="Reason"
                placeholder="Reason (every sender will see it)"
                value={reason}
                onChange={setReason}
              />
            </div>
            <Button shortcut="R" onClick={run('reject')}>
              Reject {shares.length}
            </Button>
            <Button look="primary" shortcut="A" onClick={run('accept')}>
              Accept {shares.length}
            </Button>
          </>
        )
      }
    >
      <ul className="card rows">
        {shares.map((share) => (
          <Line
            key={share.share_id}
            title={share.preview}
            note={dotted(senderAddress(share), contents(share.payload_summary))}
          >
            {share.hold && <Badge tone="warn">{share.hold}</Badge>}
          </Line>
        ))}
      </ul>
    </Detail>
  );
}
