import { useAllPeers } from '@/api/all';
import { useGet } from '@/api/hooks';
import { isPaired } from './PeerState';

/** The ship's peers as the options of a form, by DID, and on request its ProbOS nodes too. */
export function usePeerOptions(none: string, { probos = false } = {}) {
  const peers = useAllPeers().data?.filter(isPaired) ?? [];
  const nodes = useGet('/v1/probos/peers', undefined, { enabled: probos }).data?.peers ?? [];
  return [
    { value: '', label: none },
    ...peers.map(({ did, name }) => ({ value: did, label: name })),
    ...(probos ? nodes : []).map(({ label, node_id }) => ({
      value: label,
      label: `${node_id} (ProbOS, not encrypted)`,
    })),
  ];
}
