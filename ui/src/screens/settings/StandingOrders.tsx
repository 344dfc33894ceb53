import { useAllPeers } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Choices, Group, Select } from '@/components/Fields';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { SaveForm } from '@/components/SaveForm';
import { Loaded } from '@/components/States';
import { useEditor } from '@/components/useEditor';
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
  const editor = useEditor(
    {
      memory_policy: orders.memory_policy,
      exceptions: orders.exceptions,
    },
    orders.version,
  );
  const { values, set, bind, version } = editor;
  const save = useAction((api) => ok(api.PUT('/v1/standing-orders', { body: { ...values, version } })), {
    onDone: () => {
      editor.drop();
      toast('Standing Orders saved');
    },
  });
  function setException(peer: string, memory_policy: Orders['memory_policy'] | '') {
    const others = values.exceptions.filter((exception) => exception.peer !== peer);
    set({ exceptions: memory_policy ? [...others, { peer, memory_policy }] : others });
  }

  return (
    <SaveForm action={save} editor={editor}>
      <Choices label="What an arriving agent may bring" options={MEMORY_POLICIES} {...bind('memory_policy')} />
      {peers.length > 0 && (
        <Group label="Exceptions" member="exceptions">
          <ul className="card rows">
            {peers.map(({ did, name }) => (
              <Line key={did} title={`Agents from ${name}`}>
                <Select<Orders['memory_policy'] | ''>
                  bare
                  label={`Policy for ${name}`}
                  options={[{ value: '', label: 'As above' }, ...MEMORY_POLICIES]}
                  value={values.exceptions.find(({ peer }) => peer === did)?.memory_policy ?? ''}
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
