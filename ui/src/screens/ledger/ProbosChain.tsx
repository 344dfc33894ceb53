import { Blocks, CloudDownload } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { RawJson } from '@/components/Copy';
import { Detail, Facts, Section, Split } from '@/components/Layout';
import { inline, readable, record } from '@/components/readable';
import { Empty, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useSelection } from '@/context/navigation';
import { count } from '@/lib/text';
import { moment } from '@/lib/time';
import { Certificate } from '@/parts/ledger/Certificate';
import { BlockRow, WhoseLedger } from './BlockRow';

type Ledger = Reply<'/v1/probos/peers/{node}/ledger'>;
type Block = Ledger['blocks'][number];

function describe({ index, credential, attestation }: Block): string {
  const { kind, event } = record(attestation);
  const { callsign, vesselName } = record(record(credential).credentialSubject);
  if (kind === 'key_event') return `Key ${inline(record(event).event)}`;
  if (index === 0) return `${inline(vesselName ?? 'The ship')} was commissioned`;
  return `${inline(callsign ?? 'An agent')} ${kind === 'transfer' ? 'was transferred' : 'was born'}`;
}

/** A ProbOS node's ledger, which the ship verifies each time that it is read. */
export function ProbosChain({ node }: { node: string }) {
  const params = { path: { node } };
  const { data: ledger, error, refetch } = useGet('/v1/probos/peers/{node}/ledger', params);
  // By position: an index is only the node's claim, and may repeat.
  const blocks = ledger?.blocks.map((block, place) => ({ block, place }));
  const selection = useSelection({ data: blocks, error, refetch }, ({ place }) => String(place));
  const selected = ledger?.blocks[Number(selection.selected)];
  const fetch = useAction((api) => ok(api.POST('/v1/probos/peers/{node}/ledger', { params })), { toastErrors: true });
  const verdict = ledger?.verdict;
  const fetchButton = (
    <Button icon={CloudDownload} busy={fetch.isPending} onClick={() => fetch.mutate()}>
      Fetch
    </Button>
  );

  return (
    <Split
      title="Ledger"
      actions={fetchButton}
      tools={
        <>
          <WhoseLedger />
          {ledger && <Finding ledger={ledger} />}
        </>
      }
      detail={selected && <ProbosBlock block={selected} />}
    >
      <VirtualList
        label="Blocks"
        rowHeight={58}
        {...selection}
        empty={
          <Empty icon={Blocks} title="No blocks here" text="Fetch a copy of this node’s ledger to read and verify it.">
            {fetchButton}
          </Empty>
        }
      >
        {({ block, place }) => (
          <BlockRow index={block.index} title={describe(block)} hash={block.block_hash}>
            {place === verdict?.first_bad_index ? (
              <Badge tone="bad">Broken</Badge>
            ) : verdict?.void.includes(place) ? (
              <Badge tone="bad">Void</Badge>
            ) : (
              place > 0 && !block.attestation && <Badge>Unsigned</Badge>
            )}
          </BlockRow>
        )}
      </VirtualList>
    </Split>
  );
}

function Finding({ ledger: { verdict, matches_its_key } }: { ledger: Ledger }) {
  if (!verdict) return null;
  if (verdict.reason)
    return (
      <Notice tone="bad" title={`Block ${verdict.first_bad_index ?? 0} is the first broken one`}>
        {verdict.reason}
      </Notice>
    );
  if (!matches_its_key)
    return (
      <Notice tone="warn" title="It ends with another key">
        The node signs with a key that this copy lacks. Fetch it again.
      </Notice>
    );
  return (
    <Notice tone="good" title="Its hashes and signatures hold">
      {`${count(verdict.unsigned + verdict.deferred.length, 'block')} could not be checked by a signature. ProbOS signs no block hash, so a cut-off ledger passes too.`}
    </Notice>
  );
}

function ProbosBlock({ block }: { block: Block }) {
  const time = new Date(block.timestamp * 1000).toJSON() as string | null;
  return (
    <Detail
      title={describe(block)}
      lead={`Block ${block.index}${time ? ` · ${moment(time)}` : ''}`}
      actions={<RawJson title={`Block ${block.index}`} value={block} />}
    >
      {Boolean(block.credential) && <Certificate credential={block.credential} />}
      <Section title="Its place in the chain">
        <Facts
          of={{
            Hash: readable(block.block_hash),
            'Block before': readable(block.previous_hash),
            About: readable(block.agent_did),
          }}
        />
      </Section>
    </Detail>
  );
}
