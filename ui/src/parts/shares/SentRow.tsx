import type { OutboxRow } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge, Status } from '@/components/Badge';
import { Plain } from '@/components/Plain';
import { RowMark } from '@/parts/withdrawals/Marks';
import { contents, previewOf, statusWord } from './wording';

/** One of our shares in a list. */
export function SentRow({ share }: { share: OutboxRow }) {
  return (
    <>
      <div className="row">
        <span className="grow clip">
          <Plain>{share.sender_id}</Plain> to{' '}
          <strong>
            <Plain>{share.recipient_id}</Plain>
          </strong>
        </span>
        <Ago time={share.sent_at} />
      </div>
      <div className="clip">
        <Plain>{previewOf(share)}</Plain>
      </div>
      <div className="row">
        {share.hold ? (
          <Badge tone="warn">{`Held: ${share.hold}`}</Badge>
        ) : (
          <Status value={share.status} word={statusWord(share)} />
        )}
        {share.withdrawal ? (
          <RowMark withdrawn={share.withdrawal} />
        ) : (
          <span className="fixed">
            <Badge>{contents(share.payload_summary)}</Badge>
          </span>
        )}
      </div>
    </>
  );
}
