import { useState } from 'react';
import type { SentShare } from '@/api/types';
import { Button } from '@/components/Button';
import { Plain } from '@/components/Plain';
import { Loaded } from '@/components/States';
import { useShip } from '@/context/ship';
import { useKeys } from '@/lib/hooks';
import { count } from '@/lib/text';
import { SentDetail } from '@/parts/shares/SentDetail';
import { StopDialog } from '@/parts/shares/StopDialog';
import { obstacleOf, type Trimming } from '@/parts/shares/trimming';
import { useSentShare } from '@/parts/shares/useSentShare';
import { ReleaseDialog, type Release } from './ReleaseDialog';
import { useTrimming } from './useTrimming';

export function HeldShare({ id }: { id: string }) {
  const { query, ...extent } = useSentShare(id);
  return <Loaded from={query}>{(share) => <Review share={share} {...extent} />}</Loaded>;
}

function Review({ share, limit, onAll }: { share: SentShare; limit: number | undefined; onAll: () => void }) {
  const { decides } = useShip();
  const open = decides && share.status === 'held';
  const { trimming, error } = useTrimming(share, limit, open && !share.cannot_release);
  return (
    <SentDetail
      share={share}
      onAll={onAll}
      trimming={open ? trimming : undefined}
      footer={decides && <Decide share={share} trimming={trimming} error={error} />}
    />
  );
}

/** It stays once the share is decided, so that an open dialog keeps what was typed and can say what happened. */
function Decide({ share, trimming, error }: { share: SentShare; trimming: Trimming; error: Error | null }) {
  const { withheld, preview } = trimming;
  const [asking, setAsking] = useState<'refuse' | Release>();
  const close = () => setAsking(undefined);
  const decided = share.status !== 'held' && 'This share no longer waits for you.';
  const obstacle = decided || (share.cannot_release ?? (preview ? obstacleOf(preview) : error?.message));
  const refuse = decided ? undefined : () => setAsking('refuse');
  const release = obstacle || !preview ? undefined : () => setAsking({ share, withheld, preview });
  useKeys({ a: release, r: refuse });

  return (
    <>
      <span className="grow small" role="status">
        <Plain>{obstacle ?? (withheld.length ? `${count(withheld.length, 'item')} withheld` : '')}</Plain>
      </span>
      <Button shortcut="R" aria-haspopup="dialog" blocked={decided} onClick={refuse}>
        Refuse…
      </Button>
      <Button
        look="primary"
        shortcut="A"
        aria-haspopup="dialog"
        blocked={obstacle ?? (!preview && 'Working out what would leave')}
        onClick={release}
      >
        Release…
      </Button>
      {asking === 'refuse' ? (
        <StopDialog share={share} how="refuse" onClose={close} />
      ) : (
        asking && <ReleaseDialog asked={asking} now={share} onClose={close} />
      )}
    </>
  );
}
