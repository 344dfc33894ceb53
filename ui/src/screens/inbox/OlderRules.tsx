import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Notice } from '@/components/States';
import { useShip } from '@/context/ship';

/** For a waiting share that today's policies would judge otherwise. */
export function OlderRules({ shareId }: { shareId: string }) {
  const { decides } = useShip();
  const apply = useAction((api) => ok(api.POST('/v1/federation/inbox/auto', { body: { share_id: shareId } })), {
    toastErrors: true,
  });
  const button = decides && (
    <Button compact busy={apply.isPending} onClick={() => apply.mutate()}>
      Apply today’s rules
    </Button>
  );
  return (
    <Notice action={button}>
      The rules or the peer’s trust have changed since this share was judged. Today’s would decide it, or ask another
      number of people.
    </Notice>
  );
}
