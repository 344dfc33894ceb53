import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Notice } from '@/components/States';
import { toast } from '@/lib/toast';
import { causeOf, PARTS_OFF, type PartOff } from '@/parts/network/partsOff';

// Another address stands in for one that is taken, which the Network tab offers to keep.
const lacking = (parts: PartOff[]) => parts.filter(({ part }) => part !== 'address');

/** The parts that the ship opened without, because their settings no longer fit. */
export function PartsOff({ parts }: { parts: PartOff[] }) {
  const retry = useAction((api) => ok(api.POST('/v1/settings/network/retry')), {
    toastErrors: true,
    onDone: ({ off }) =>
      lacking(off).length ? toast('A setting still does not fit', 'bad') : toast('Every part is on again'),
  });
  const button = (
    <Button compact busy={retry.isPending} onClick={() => retry.mutate()}>
      Try again
    </Button>
  );
  return lacking(parts).map((off) => (
    <Notice key={off.part} tone="warn" title={PARTS_OFF[off.part].title} action={button}>
      {causeOf(off)}
    </Notice>
  ));
}
