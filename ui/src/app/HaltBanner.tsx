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
  // Recovering an old copy would halt the ship that carries on, so that is not offered here.
  if (ship.superseded) {
    const remove = (
      <Opener compact dialog={(close) => <ForgetShip entry={entry} onClose={close} />}>
        Remove from this console…
      </Opener>
    );
    return (
      <Notice tone="bad" action={remove}>
        This is an old copy. The ship was restored, recovered or moved elsewhere, and carries on there.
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
      {`The ship has stopped signing, because ${ship.halt_reason ?? 'it met a history that it lacks'}. Recover it with its kit.`}
    </Notice>
  );
}
