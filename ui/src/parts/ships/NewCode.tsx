import { Button } from '@/components/Button';
import { useConsole } from '@/context/console';

/** The way back aboard once a restore or a compromise has voided this console's token. */
export function NewCode({ compact }: { compact?: boolean }) {
  const { setFlow } = useConsole();
  return (
    <Button compact={compact} look={compact ? undefined : 'quiet'} onClick={() => setFlow('connect')}>
      Enter a new crew code…
    </Button>
  );
}
