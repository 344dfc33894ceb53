import { useAllPeers } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Choices, Group, Select } from '@/components/Fields';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { SaveForm } from '@/components/SaveForm';
import { Loaded } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { isPaired } from '@/parts/peers/PeerState';
import { MEMORY_POLICIES } from '@/parts/transfers/memoryPolicies';

type Orders = Reply<'/v1/standing-orders'>;

export function StandingOrders() {
  return <Loaded from={useGet('/v1/standing-orders')}>{(orders) => <OrdersForm orders={orders} />}</Loaded>;
}

function OrdersForm({ orders }: { orders: Orders }) {
  const peers = useAllPeers().data?.filter(isPaired) ?? [];
  const editor = usePageEditor(
    'standing orders',
    {
      memory_policy: orders.memory_policy,
      exceptions: Object.fromEntries(orders.exceptions.map(({ peer, memory_policy }) => [peer, memory_policy])),
    },
    orders.version,
    {
      memory_policy: 'What an arriving agent may bring',
      exceptions: ([peer]) => `Policy for ${peers.find(({ did }) => did === peer)?.name ?? 'a former peer'}`,
    },
  );
  const { values, set, bind, version } = editor;
  const exceptions = Object.entries(values.exceptions).map(([peer, memory_policy]) => ({ peer, memory_policy }));
  const body = { memory_policy: values.memory_policy, exceptions, version };
  const save = useAction((api) => ok(api.PUT('/v1/standing-orders', { body })), {
    onDone: () => {
      editor.drop();
      toast('Standing Orders saved');
    },
  });
  function setException(peer: string, memory_policy: Orders['memory_policy'] | '') {
    const others = Object.entries(values.exceptions).filter(([other]) => other !== peer);
    set({ exceptions: Object.fromEntries(memory_policy ? [...others, [peer, memory_policy]] : others) });
  }

  return (
    <SaveForm action={save} editor={editor}>
      <Choices label="What an arriving agent may bring" options={MEMORY_POLICIES} {...bind('memory_policy')} />
      {peers.length > 0 && (
        <Group label="Exceptions" member="exceptions" value={exceptions}>
          <ul className="card rows">
            {peers.map(({ did, name }) => (
              <Line key={did} title={`Agents from ${name}`}>
                <Select<Orders['memory_policy'] | ''>
                  bare
                  label={`Policy for ${name}`}
                  options={[{ value: '', label: 'As above' }, ...MEMORY_POLICIES]}
                  value={values.exceptions[did] ?? ''}
                  onChange={(policy) => setException(did, policy)}
                />
              </Line>
            ))}
          </ul>
        </Group>
      )}
      <p className="small">
        A waiting transfer whose policy changes needs both approvals again.{' '}
        {orders.updated_at && (
          <Plain>{`Version ${orders.version}, by ${orders.updated_by ?? ''}, ${moment(orders.updated_at)}.`}</Plain>
        )}
      </p>
    </SaveForm>
  );
}
