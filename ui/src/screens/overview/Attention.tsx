import {
  Activity,
  ArrowLeftRight,
  Bot,
  Box,
  CircleArrowUp,
  CircleCheck,
  Eraser,
  Hand,
  Handshake,
  Inbox,
  KeyRound,
  Network,
  Repeat,
  Scale,
  Send,
  ShieldAlert,
  ShipWheel,
  TriangleAlert,
  Unplug,
  type LucideIcon,
} from 'lucide-react';
import { useAllPolicies } from '@/api/all';
import { useGet } from '@/api/hooks';
import type { Overview, Peer } from '@/api/types';
import { Button } from '@/components/Button';
import { Line, Section } from '@/components/Layout';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { count } from '@/lib/text';
import { moment } from '@/lib/time';
import { useSigning } from '@/parts/crew/useSigning';
import type { Matter } from './matter';
import { lackingKey } from './signing';
import { failingAlerts, failingStamps, lackingBackup, partsOff, voidTokens } from './upkeep';

/** What waits for a person, most pressing first, and on a new ship the next steps to take. */
export function Attention({ overview, peers }: { overview: Overview; peers: Peer[] }) {
  const { go } = useNavigation();
  const { captain, decides, entry, ship } = useShip();
  const anomalies = useGet('/v1/audit/anomalies').data?.anomalies ?? [];
  const rotationDue = useGet('/v1/keys').data?.rotation_due;
  const request = useGet(
    '/v1/withdrawals',
    { query: { status: 'awaits_us', limit: 1 } },
    { enabled: overview.erasure_requests > 0 },
  ).data?.withdrawals[0]?.withdrawal_id;
  const signing = useSigning().data;
  const policies = useAllPolicies().data;
  const aboutPeer = (peer: Peer, icon: LucideIcon, title: string, note?: string): Matter => ({
    icon,
    title,
    note,
    step: 'Look into it',
    place: { screen: 'fleet', id: peer.did },
  });

  const candidates: (Matter | false)[] = [
    ...overview.peer_compromises.map(({ peer_name, after_time }): Matter => ({
      icon: KeyRound,
      tone: 'bad',
      title: `${peer_name ?? 'A peer'} declared its key compromised`,
      note: `Someone else may have signed what came from it after ${moment(after_time)}.`,
      step: 'See what it signed',
      place: { screen: 'keys' },
    })),
    captain &&
      overview.strangers > 0 && {
        icon: ShipWheel,
        tone: 'warn',
        title: `${count(overview.strangers, 'ship was', 'ships were')} paired after the backup`,
        note: 'Any agent that moved there is off duty here until you answer.',
        step: 'Answer',
        place: { screen: 'overview', dialog: 'strangers' },
      },
    ...(captain ? partsOff(overview) : []),
    ...(captain && ship.state === 'active' ? voidTokens(overview) : []),
    ...peers.map(
      (peer) =>
        peer.status === 'conflict' &&
        aboutPeer(
          peer,
          TriangleAlert,
          `${peer.name} signed two histories that disagree`,
          'Its shares are held back until it recovers.',
        ),
    ),
    lackingKey(signing, entry.kind === 'remote'),
    overview.pending_shares > 0 && {
      icon: Inbox,
      title: `${count(overview.pending_shares, 'share waits', 'shares wait')} for review`,
      step: decides ? 'Review' : 'Read',
      place: { screen: 'inbox' },
    },
    overview.held_shares > 0 && {
      icon: Hand,
      title: `${count(overview.held_shares, 'outgoing share is', 'outgoing shares are')} held`,
      note: 'Nothing leaves until a person releases it.',
      step: decides ? 'Review' : 'Read',
      place: { screen: 'inbox', tab: 'outgoing' },
    },
    overview.stalled_standing_shares > 0 && {
      icon: Repeat,
      title: `${count(overview.stalled_standing_shares, 'standing share is', 'standing shares are')} not sending`,
      note: 'What is recorded meanwhile waits on this ship.',
      step: 'Look into it',
      place: { screen: 'knowledge', tab: 'standing' },
    },
    overview.erasure_requests > 0 && {
      icon: Eraser,
      title: `${count(overview.erasure_requests, 'request to erase waits', 'requests to erase wait')} for a captain`,
      note: 'The items are withdrawn already. Their text is still here.',
      step: captain ? 'Answer' : 'Read',
      place: { screen: 'knowledge', tab: 'withdrawals', id: request ?? undefined },
    },
    overview.pending_transfers > 0 && {
      icon: ArrowLeftRight,
      title: `${count(overview.pending_transfers, 'transfer waits', 'transfers wait')} for approval`,
      step: 'Open',
      place: { screen: 'transfers' },
    },
    ...peers.map(
      (peer) =>
        captain &&
        peer.awaits_us && {
          ...aboutPeer(peer, Handshake, `${peer.ship_name} asks to pair`, 'Compare the check words with its captain.'),
          step: 'Compare words',
        },
    ),
    ...peers.map(
      (peer) =>
        peer.status === 'admitted' &&
        !peer.link.up &&
        !!peer.link.problem &&
        aboutPeer(peer, Unplug, `The link to ${peer.name} is down`, peer.link.problem.message),
    ),
    ...peers.map(
      (peer) =>
        peer.link.needs_upgrade &&
        aboutPeer(peer, CircleArrowUp, `${peer.name} needs an upgrade`, 'Some of our messages wait until it has one.'),
    ),
    overview.pending_objects > 0 && {
      icon: Box,
      title: `${count(overview.pending_objects, 'object waits', 'objects wait')} for approval`,
      step: 'Open',
      place: { screen: 'access' },
    },
    ...anomalies.map(({ message }): Matter => ({
      icon: Activity,
      title: message,
      step: 'Open Receipts',
      place: { screen: 'receipts' },
    })),
    overview.queued > 0 && {
      icon: Send,
      title: `${count(overview.queued, 'message is', 'messages are')} on the way`,
      note: 'Each is sent again until the peer confirms it.',
      step: 'Open the outbox',
      place: { screen: 'knowledge', tab: 'outbox' },
    },
    overview.refusals > 0 && {
      icon: ShieldAlert,
      title: 'Messages were refused in the last day',
      step: 'See why',
      place: { screen: 'fleet', dialog: 'refusals' },
    },
    captain &&
      rotationDue === true && {
        icon: KeyRound,
        title: 'The signing key is old',
        step: 'Rotate',
        place: { screen: 'keys', dialog: 'rotate' },
      },
    captain && failingStamps(overview),
    captain && failingAlerts(overview),
    captain && entry.kind !== 'practice' && lackingBackup(overview),
    captain &&
      overview.agents === 0 && {
        icon: Bot,
        title: 'The ship has no agents',
        note: 'Agents record beliefs and receive shares.',
        step: 'Add an agent',
        place: { screen: 'agents', dialog: 'add' },
      },
    captain &&
      overview.peers + peers.length === 0 && {
        icon: Network,
        title: 'Pair with another ship',
        note: 'One captain invites, the other joins.',
        step: 'Open Fleet',
        place: { screen: 'fleet' },
      },
    captain &&
      overview.peers > 0 &&
      policies?.some(({ direction }) => direction !== 'out') === false && {
        icon: Scale,
        title: 'Every share waits for a person',
        note: 'A policy can decide the routine ones as they arrive.',
        step: 'Write a policy',
        place: { screen: 'policies', dialog: 'new' },
      },
  ];
  const matters = candidates.filter((matter) => matter !== false);

  return (
    <Section title="Needs attention">
      <ul className="card rows">
        {matters.map(({ step, place, ...line }, order) => (
          <Line key={order} {...line}>
            <Button compact onClick={() => go(place)}>
              {step}
            </Button>
          </Line>
        ))}
        {!matters.length && <Line icon={CircleCheck} tone="good" title="Nothing needs you right now" />}
      </ul>
    </Section>
  );
}
