import type { InboxRow, RestoreReport } from '@/api/types';
import { Dialog, Opener } from '@/components/Dialog';
import { Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { EraseDialog } from '@/parts/items/EraseDialog';
import { RecallDialog } from '@/parts/items/RecallDialog';
import { contents, previewOf, senderAddress } from '@/parts/shares/wording';
import { CauseBadge } from '@/parts/withdrawals/Marks';

/** How many shares the backup lacked, whether or not they are back yet. */
export const lostShares = (report: RestoreReport) => report.came_again_count + report.still_to_come;

/** A button for the list of shares that peers sent again after a restore. */
export function CameAgain({ report }: { report: RestoreReport }) {
  return (
    <Opener compact dialog={(close) => <CameAgainDialog report={report} onClose={close} />}>
      See what came again…
    </Opener>
  );
}

function CameAgainDialog({ report, onClose }: { report: RestoreReport; onClose: () => void }) {
  const { came_again, came_again_count, still_to_come, restore } = report;
  const unlisted = came_again_count - came_again.length;
  return (
    <Dialog
      wide
      title="What came again"
      lead={`The ship had accepted these after its backup${restore ? ` of ${moment(restore.backup_time)}` : ''}.`}
      onClose={onClose}
    >
      <Notice tone="warn" title="Repeat your recalls and erasures before you give out tokens">
        No peer knows what this ship recalled or erased after the backup, so all of that is back: in these shares, and
        in what the backup held. An agent reads it as soon as it has a token.
      </Notice>
      <Section title={`${count(came_again_count, 'share')} came again`}>
        <ul className="card rows">
          {came_again.map((share) => (
            <Share key={share.share_id} share={share} />
          ))}
          {unlisted > 0 && <Line title={`And ${count(unlisted, 'earlier share')}`} note="See Accepted in the Inbox." />}
          {still_to_come > 0 && (
            <Line
              title={`${count(still_to_come, 'share is', 'shares are')} still to come`}
              note="They come once the ship is resumed and their senders can be reached."
            />
          )}
        </ul>
      </Section>
    </Dialog>
  );
}

function Share({ share }: { share: InboxRow }) {
  const { share_id, withdrawal } = share;
  return (
    <Line
      title={previewOf(share)}
      note={dotted(`${senderAddress(share)} to ${share.recipient_id}`, contents(share.payload_summary))}
    >
      {withdrawal && <CauseBadge withdrawn={withdrawal} />}
      <Opener compact dialog={(close) => <RecallDialog what="this share" source={{ share_id }} onClose={close} />}>
        Recall…
      </Opener>
      <Opener
        compact
        dialog={(close) => <EraseDialog of="share" id={share_id} text={previewOf(share)} onClose={close} />}
      >
        Erase…
      </Opener>
    </Line>
  );
}
