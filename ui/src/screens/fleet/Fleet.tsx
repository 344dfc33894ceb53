import { Network, ShieldAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Segments } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { linkSummary, PeerState } from '@/parts/peers/PeerState';
import { Intents } from './Intents';
import { InviteDialog } from './InviteDialog';
import { JoinDialog } from './JoinDialog';
import { PeerDetail } from './PeerDetail';
import { Probos } from './Probos';
import { Refusals } from './Refusals';
import { Witnesses } from './Witnesses';
import './fleet.css';

const TABS = [
  { value: 'peers', label: 'Peers' },
  { value: 'witnesses', label: 'Witnesses' },
  { value: 'intents', label: 'Intents' },
  { value: 'probos', label: 'ProbOS' },
];

export function Fleet() {
  const { place, move } = useNavigation();
  const tab = place.tab ?? 'peers';
  const tabs = (
    <Segments label="View" value={tab} options={TABS} onChange={(next) => move({ tab: next, id: undefined })} />
  );
  if (tab === 'witnesses') return <Witnesses tabs={tabs} />;
  if (tab === 'probos') return <Probos tabs={tabs} />;
  return tab === 'intents' ? <Intents tabs={tabs} /> : <Peers tabs={tabs} />;
}

function Peers({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const list = useList('/v1/peers', (page) => page.peers, { query: { limit: 1000 } });
  const selection = useSelection(list, (peer) => peer.did);
  const peer = list.data?.find(({ did }) => did === selection.selected);
  const pairing = (
    <CaptainOnly>
      <Button onClick={() => dialog.open('join')}>Join</Button>
      <Button look="primary" onClick={() => dialog.open('invite')}>
        Invite
      </Button>
    </CaptainOnly>
  );

  return (
    <Split
      title="Fleet"
      actions={pairing}
      tools={tabs}
      footer={
        <Button look="quiet" compact icon={ShieldAlert} onClick={() => dialog.open('refusals')}>
          Refused messages
        </Button>
      }
      detail={peer && <PeerDetail key={peer.did} peer={peer} />}
    >
      <VirtualList
        label="Peers"
        rowHeight={62}
        {...selection}
        empty={
          <Empty
            icon={Network}
            title="No peers yet"
            text="One captain makes an invite and the other joins with it. Then both compare six words."
          >
            {pairing}
          </Empty>
        }
      >
        {(row) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>{row.name}</Plain>
              </strong>
              <PeerState peer={row} />
            </div>
            <div className="small clip">{linkSummary(row)}</div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'invite' && <InviteDialog onClose={dialog.close} />}
      {dialog.name === 'join' && <JoinDialog onClose={dialog.close} />}
      {dialog.name === 'refusals' && <Refusals onClose={dialog.close} />}
    </Split>
  );
}
