import { FlaskConical } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Notice } from '@/components/States';
import { useShip } from './context';

/** What is true of the whole ship, above every screen. */
export function Banners({ trouble }: { trouble: Error | null }) {
  const { entry } = useShip();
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
      {trouble && <Notice tone="bad">{`What you see may be out of date. ${trouble.message}`}</Notice>}
    </div>
  );
}
