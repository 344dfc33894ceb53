import { Network } from 'lucide-react';
import { useAllPeers, useAllWitnesses } from '@/api/all';
import { useGet } from '@/api/hooks';
import type { Overview as Figures, Peer } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { Histogram } from '@/components/Histogram';
import { Facts, Line, Link, Page, Section } from '@/components/Layout';
import { Empty, Loaded } from '@/components/States';
import { useDialog, useNavigation, type Place } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { count, listed } from '@/lib/text';
import { ago, date, ZONE } from '@/lib/time';
import { linkSummary, PeerState } from '@/parts/peers/PeerState';
import { Attention } from './Attention';
import { StrangersDialog } from './Strangers';
import './overview.css';

const PEERS_SHOWN = 6;

export function Overview() {
  const { ship } = useShip();
  const figures = useGet('/v1/overview', { query: { zone: ZONE } });
  const peers = useAllPeers();
  const dialog = useDialog();
  return (
    <Page
      title="Overview"
      lead={`${ship.name}, commissioned ${date(ship.commissioned_at)}`}
      actions={<Id value={ship.did} />}
    >
      <Loaded from={figures}>
        {(overview) => (
          <>
            <Tiles overview={overview} />
            {/* An old copy's work is done on the ship that carries on. */}
            {!ship.superseded && <Attention overview={overview} peers={peers.data ?? []} />}
            <Section title="Decisions per day">
              <div className="card padded">
                <Histogram days={overview.days} least={14} />
              </div>
            </Section>
            <div className="columns wide">
              <Section title="Peers">
                <Loaded from={peers}>{(all) => <PeerHealth peers={all} />}</Loaded>
              </Section>
              <Section title="Upkeep">
                <Facts
                  of={{
                    'Signing key': `Made ${ago(overview.key_created_at)}`,
                    Backup: overview.last_backup_at ? `Made ${ago(overview.last_backup_at)}` : 'None yet',
                    'Time stamp': overview.last_anchor_at ? `Made ${ago(overview.last_anchor_at)}` : 'None yet',
                    Log: count(overview.log_size, 'entry', 'entries'),
                    Witnessed: <Witnessed logSize={overview.log_size} />,
                  }}
                />
              </Section>
            </div>
          </>
        )}
      </Loaded>
      {dialog.name === 'strangers' && <StrangersDialog onClose={dialog.close} />}
    </Page>
  );
}

function Witnessed({ logSize }: { logSize: number }) {
  const { go } = useNavigation();
  const witnesses = useAllWitnesses().data;
  if (!witnesses) return null;
  const most = Math.max(0, ...witnesses.map(({ size }) => size ?? 0));
  const by = listed(witnesses.filter(({ size }) => size === most).map(({ peer_name }) => peer_name));
  const part = most >= logSize ? 'All of it' : `Its first ${count(most, 'entry', 'entries')}`;
  return (
    <Link onClick={() => go({ screen: 'fleet', tab: 'witnesses' })}>
      {most ? `${part}, by ${by}` : 'By nobody yet'}
    </Link>
  );
}

function Tiles({ overview }: { overview: Figures }) {
  const { go } = useNavigation();
  const tiles: [string, number, Place][] = [
    ['Waiting for review', overview.pending_shares + overview.held_shares, { screen: 'inbox' }],
    ['Beliefs', overview.beliefs, { screen: 'knowledge' }],
    ['Agents', overview.agents, { screen: 'agents' }],
    ['Peers', overview.peers, { screen: 'fleet' }],
  ];
  return (
    <div className="columns">
      {tiles.map(([label, figure, place]) => (
        <button key={label} className="tile card padded" onClick={() => go(place)}>
          <span className="small">{label}</span>
          <strong>{figure.toLocaleString('en')}</strong>
        </button>
      ))}
    </div>
  );
}

function PeerHealth({ peers }: { peers: Peer[] }) {
  const { go } = useNavigation();
  if (!peers.length) {
    return (
      <div className="card">
        <Empty icon={Network} title="No peers yet">
          <CaptainOnly>
            <Button onClick={() => go({ screen: 'fleet', dialog: 'invite' })}>Invite a ship</Button>
          </CaptainOnly>
        </Empty>
      </div>
    );
  }
  const downFirst = peers.toSorted((a, b) => Number(a.link.up) - Number(b.link.up));
  return (
    <ul className="card rows">
      {downFirst.slice(0, PEERS_SHOWN).map((peer) => (
        <Line
          key={peer.did}
          title={<Link onClick={() => go({ screen: 'fleet', id: peer.did })}>{peer.name}</Link>}
          note={linkSummary(peer)}
        >
          {!peer.link.up && peer.link.last_seen && <Ago time={peer.link.last_seen} />}
          <PeerState peer={peer} />
        </Line>
      ))}
      {peers.length > PEERS_SHOWN && (
        <Line title={<Link onClick={() => go({ screen: 'fleet' })}>{`All ${peers.length} peers`}</Link>} />
      )}
    </ul>
  );
}
