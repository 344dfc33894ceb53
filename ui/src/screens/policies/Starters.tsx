import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Body } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog } from '@/components/Dialog';
import { Line } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { toast } from '@/lib/toast';

type Draft = Body<'/v1/federation/policies'>;

/** Ready-made policies for the way in. */
export function Starters({ onClose }: { onClose: () => void }) {
  const offered = useGet('/v1/federation/starter-policies');
  const inForce = useGet('/v1/federation/policies', { query: { direction: 'all', limit: 1000 } }).data?.policies;
  const add = useAction((api, body: Draft) => ok(api.POST('/v1/federation/policies', { body })), {
    toastErrors: true,
    onDone: ({ name }) => toast(`${name} is in force`),
  });
  return (
    <Dialog
      wide
      title="Starter policies"
      lead="Each takes effect at once on shares that arrive, and can be edited like any other."
      onClose={onClose}
    >
      <Loaded from={offered}>
        {({ starters }) => (
          <ul className="card rows">
            {starters.map(({ about, policy }) => {
              const isAdded = inForce?.some(({ policy_id }) => policy_id === policy.policy_id);
              const verb = isAdded ? 'Added' : 'Add';
              return (
                <Line key={policy.policy_id} title={<strong>{policy.name}</strong>} note={about}>
                  <Button
                    compact
                    aria-label={`${verb} ${policy.name ?? ''}`}
                    blocked={isAdded && 'It is in force'}
                    busy={add.isPending && add.variables === policy}
                    onClick={() => add.mutate(policy)}
                  >
                    {verb}
                  </Button>
                </Line>
              );
            })}
          </ul>
        )}
      </Loaded>
    </Dialog>
  );
}
