import { ArrowLeftRight, Plus } from 'lucide-react';
import { useAllPeers } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useList } from '@/api/hooks';
import { Ago } from '@/components/Ago';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Select } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { TransferDetail, TransferState } from './TransferDetail';

export function Transfers() {
  const dialog = useDialog();
  const selection = useSelection(
    useList('/v1/transfers', (page) => page.transfers),
    (transfer) => transfer.transfer_id,
  );
  const propose = (
    <CaptainOnly>
      <Button icon={Plus} onClick={() => dialog.open('propose')}>
        Propose
      </Button>
    </CaptainOnly>
  );
  return (
    <Split
      title="Transfers"
      actions={propose}
      detail={selection.selected && <TransferDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Transfers"
        rowHeight={66}
        {...selection}
        empty={
          <Empty
            icon={ArrowLeftRight}
            title="No transfers yet"
            text="An agent can move to a peer, with its identity, once both captains approve."
          >
            {propose}
          </Empty>
        }
      >
        {(transfer) => (
          <>
            <div className="row">
              <span className="grow clip">
                <strong>
                  <Plain>{transfer.agent}</Plain>
                </strong>{' '}
                {transfer.outgoing ? 'to' : 'from'} <Plain>{transfer.peer_name}</Plain>
              </span>
              {transfer.created_at && <Ago time={transfer.created_at} />}
            </div>
            <div className="row">
              <TransferState transfer={transfer} />
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'propose' && <Propose onClose={dialog.close} />}
    </Split>
  );
}

function Propose({ onClose }: { onClose: () => void }) {
  const { move } = useNavigation();
  const agents = useActiveAgents();
  const peers = (useAllPeers().data ?? [])
    .filter(({ status }) => status === 'admitted')
    .map(({ did, name }) => ({ value: did, label: name }));
  const { values, bind } = useForm({ agent: '', peer: '' });
  const propose = useAction((api) => ok(api.POST('/v1/transfers', { body: values })), {
    onDone: ({ transfer_id }) => move({ id: transfer_id, dialog: undefined }),
  });
  return (
    <FormDialog
      title="Propose a transfer"
      action={propose}
      submit="Propose"
      blocked={!(values.agent && values.peer) && 'Choose an agent and a destination'}
      onClose={onClose}
    >
      <Select
        label="Agent"
        options={[{ value: '', label: agents.length ? 'Choose…' : 'No agent is on duty' }, ...agents]}
        {...bind('agent')}
      />
      <Select
        label="Destination"
        options={[{ value: '', label: peers.length ? 'Choose…' : 'No peer is admitted' }, ...peers]}
        {...bind('peer')}
      />
      <Notice>
        Only the agent’s certificates leave now. The destination answers with its memory policy, and you see exactly
        what would travel before you approve.
      </Notice>
    </FormDialog>
  );
}
