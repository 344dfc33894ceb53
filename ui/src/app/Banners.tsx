import { FlaskConical } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Notice } from '@/components/States';
import { CaptainOnly, useShip } from '@/context/ship';
import { ChangeAddress } from '@/parts/ships/ChangeAddress';
import { NewCode } from '@/parts/ships/NewCode';
import { Resume } from '@/screens/overview/Resume';
import { HaltBanner } from './HaltBanner';
import { RestoreBanner } from './RestoreBanner';

/** What is true of the whole ship, above every screen. */
export function Banners({ trouble }: { trouble: Error | null }) {
  const { entry, ship, captain } = useShip();
  const leave = useAction((api) => ok(api.DELETE('/console/practice')), { toastErrors: true });
  return (
    <div className="banners">
      {entry.kind === 'practice' && (
        <div className="practice row">
          <FlaskConical />
          <span className="grow">
            <strong>Practice fleet.</strong> Real ships with throw-away keys. Nothing here is kept.
          </span>
          <Button compact busy={leave.isPending} onClick={() => leave.mutate()}>
            End practice
          </Button>
        </div>
      )}
      {ship.state === 'paused' && (
        <Notice
          tone="warn"
          action={
            <CaptainOnly>
              <Opener compact dialog={(close) => <Resume onClose={close} />}>
                Review and resume…
              </Opener>
            </CaptainOnly>
          }
        >
          The ship was restored. It asks its peers what it missed, and does no other work until a captain resumes it.
        </Notice>
      )}
      {ship.state === 'active' && captain && <RestoreBanner />}
      {ship.state === 'halted' && <HaltBanner />}
      {ship.state === 'moved' && (
        <Notice tone="warn">The ship has moved out, and no longer works at this address.</Notice>
      )}
      {trouble && (
        <Notice
          tone="bad"
          action={
            entry.kind === 'remote' && (
              <div className="row">
                <Opener compact dialog={(close) => <ChangeAddress entry={entry} onClose={close} />}>
                  Change its address…
                </Opener>
                <NewCode compact />
              </div>
            )
          }
        >
          {`What you see may be out of date. ${trouble.message}`}
        </Notice>
      )}
    </div>
  );
}
