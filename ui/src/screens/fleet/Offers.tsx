import { Box, Play } from 'lucide-react';
import type { Peer } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Opener } from '@/components/Dialog';
import { Line, Section } from '@/components/Layout';
import { CaptainOnly } from '@/context/ship';
import { SendIntent } from '@/parts/objects/SendIntent';

/** What a peer last said that it can run, and what of that it lets us use. */
export function Offers({ peer }: { peer: Peer }) {
  const { offers = [], granted = [], relays = [] } = peer.gossip ?? {};
  return (
    <Section title="What it offers">
      <ul className="card rows">
        {[...new Set([...offers, ...relays])].map((key) => {
          const usable = granted.includes(key) || relays.includes(key);
          return (
            <Line key={key} icon={Box} title={key}>
              {usable ? (
                <Badge tone="accent">{granted.includes(key) ? 'Granted to us' : 'Relayed for us'}</Badge>
              ) : (
                <Badge>Not granted</Badge>
              )}
              {usable && (
                <CaptainOnly>
                  <Opener
                    compact
                    icon={Play}
                    dialog={(close) => <SendIntent object={key} peer={peer.did} onClose={close} />}
                  >
                    Run…
                  </Opener>
                </CaptainOnly>
              )}
            </Line>
          );
        })}
        {!peer.gossip && <Line title="Nothing heard lately" note="A ship’s offers fade when it goes silent." />}
      </ul>
    </Section>
  );
}
