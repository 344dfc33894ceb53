import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { ForgetShip } from '@/parts/ships/ForgetShip';

/** Why a halted ship has stopped, and the way on. */
export function HaltBanner() {
  const { entry, ship } = useShip();
  const { go } = useNavigation();
  // Recovering an old copy would halt the ship that carries on, and peers refuse a replaced kit.
  if (ship.superseded || ship.kit_replaced) {
    const remove = (
      <Opener compact dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>
        Remove from this console…
      </Opener>
    );
    return (
      <Notice tone="bad" action={remove}>
        {ship.superseded
          ? 'This is an old copy. The ship was restored, recovered or moved elsewhere, and carries on there.'
          : 'This copy is from before the kit was replaced, so peers refuse it. Remove it, and restore the backup with both kits.'}
      </Notice>
    );
  }
  const recover = (
    <CaptainOnly>
      <Button compact onClick={() => go({ screen: 'keys', dialog: 'recover' })}>
        Recover…
      </Button>
    </CaptainOnly>
  );
  return (
    <Notice tone="bad" action={recover}>
      {`The ship has stopped signing, because ${ship.halt_reason ?? 'it met a history that it lacks'}. A recovery with its kit mends that.`}
    </Notice>
  );
}
