import { Unplug } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Peer } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { dotted } from '@/lib/text';
import { duration } from '@/lib/time';

export const TRANSPORTS: Record<string, string> = { http: 'HTTP', zeromq: 'ZeroMQ', nats: 'NATS' };

/** One badge for a peer: its link when it is admitted, otherwise its status. */
export function PeerState({ peer }: { peer: Peer }) {
  if (peer.status !== 'admitted') return <Status value={peer.status} />;
  return (
    <span className="fixed">
      {peer.link.up ? (
        <Badge tone="good">Link up</Badge>
      ) : (
        <Badge tone="warn" icon={Unplug}>
          Link down
        </Badge>
      )}
    </span>
  );
}

export function linkSummary(peer: Peer): string {
  if (peer.status === 'pending')
    return peer.awaits_us ? 'Waits for you to admit it' : 'Waits for its captain to admit us';
  const { up, latency_ms } = peer.link;
  return dotted(
    peer.trust === 'trusted' ? 'Trusted' : 'On probation',
    TRANSPORTS[peer.transport],
    up && typeof latency_ms === 'number' && duration(latency_ms),
    peer.queued > 0 && `${peer.queued} queued`,
  );
}

/** The ship's peers as the options of a filter, by DID. */
export function usePeerOptions(none: string) {
  const peers = useGet('/v1/peers').data?.peers ?? [];
  return [{ value: '', label: none }, ...peers.map(({ did, name }) => ({ value: did, label: name }))];
}
