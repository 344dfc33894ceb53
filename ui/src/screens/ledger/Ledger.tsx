import { Blocks, CloudDownload, FileCheck, IdCard, ShieldCheck } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { SearchBox } from '@/components/Fields';
import { Link, Meter, Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, NoMatch, Notice, Problem } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { useSettled } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { ago } from '@/lib/time';
import { BlockDetail } from './BlockDetail';
import { BlockRow, WhoseLedger } from './BlockRow';
import { CheckCertificate, DidDocument } from './Papers';
import { ProbosChain } from './ProbosChain';

/** The place's tab is the DID of the peer, or the label of the ProbOS node, whose ledger is shown. */
export function Ledger() {
  const { place } = useNavigation();
  if (place.tab?.startsWith('probos:')) return <ProbosChain key={place.tab} node={place.tab} />;
  return <Chain key={place.tab} peer={place.tab} />;
}

function Chain({ peer }: { peer: string | undefined }) {
  const { move } = useNavigation();
  const dialog = useDialog();
  const [text, setText] = useState('');
  const [from, setFrom] = useState<number>();
  const settled = useSettled(text);
  const q = text ? optional(settled) : undefined;
  const list = useList('/v1/ledger', (page) => page.blocks, { query: { peer, q, from } });
  const selection = useSelection(list, (block) => String(block.index));
  const status = useGet('/v1/ledger/status', { query: { peer } }).data;
  const verify = useAction((api) => ok(api.POST('/v1/ledger/verify', { body: { peer } })));
  const fetch = useAction((api) => ok(api.POST('/v1/ledger/fetch', { body: { peer: peer ?? '' } })), {
    toastErrors: true,
  });
  function fetchAfresh() {
    verify.reset();
    fetch.mutate();
  }
  const verdict = verify.data;
  const broken = verdict?.first_bad_index ?? undefined;
  const fetchButton = peer && (
    <Button icon={CloudDownload} busy={fetch.isPending || status?.fetching} onClick={fetchAfresh}>
      Fetch
    </Button>
  );
  function jumpTo(index: number) {
    setText('');
    setFrom(index > 100 ? index - 3 : undefined);
    move({ id: String(index) });
  }

  return (
    <Split
      title="Ledger"
      actions={
        <>
          {fetchButton}
          <Button
            look="primary"
            icon={ShieldCheck}
            busy={verify.isPending}
            blocked={Boolean(peer) && !status?.fetched_at && 'Fetch this peer’s ledger first'}
            onClick={() => verify.mutate()}
          >
            Verify
          </Button>
        </>
      }
      tools={
        <>
          <WhoseLedger />
          <SearchBox label="Search names, kinds and hashes" value={text} onChange={setText} />
          {status && (
            <p className="small">
              {count(status.held, 'block')}
              {status.fetched_at && `, fetched ${ago(status.fetched_at)}`}
              {from !== undefined && (
                <>
                  {' '}
                  · <Link onClick={() => setFrom(undefined)}>Show from block 0</Link>
                </>
              )}
            </p>
          )}
          {status?.fetching && <Meter label="Fetching" share={status.fetched_so_far / (status.to_fetch || Infinity)} />}
          {verify.isPending && <Meter label="Verifying" share={(status?.verified_so_far ?? 0) / (status?.held || 1)} />}
          {status?.problem && <Notice tone={status.waiting ? 'warn' : 'bad'}>{status.problem}</Notice>}
          <Problem error={verify.error} />
          {verdict?.valid && (
            <Notice
              tone="good"
              title="The ledger is whole"
            >{`All ${count(verdict.length, 'block')} match its signed checkpoint.`}</Notice>
          )}
          {broken !== undefined && (
            <Notice tone="bad" title={`Block ${broken} is the first broken one`}>
              <p>
                <Plain>{verdict?.reason}</Plain>
              </p>
              <Link onClick={() => jumpTo(broken)}>Go to it</Link>
            </Notice>
          )}
        </>
      }
      footer={
        <>
          <Opener look="quiet" compact icon={IdCard} dialog={(close) => <DidDocument peer={peer} onClose={close} />}>
            DID document
          </Opener>
          <Button look="quiet" compact icon={FileCheck} onClick={() => dialog.open('check')}>
            Check a file
          </Button>
        </>
      }
      detail={
        selection.selected && (
          <BlockDetail
            peer={peer}
            index={Number(selection.selected)}
            fault={String(broken) === selection.selected ? verdict?.reason : undefined}
          />
        )
      }
    >
      <VirtualList
        label="Blocks"
        rowHeight={58}
        {...selection}
        empty={
          q ? (
            <NoMatch noun="block" onClear={() => setText('')} />
          ) : (
            <Empty
              icon={Blocks}
              title="No blocks here"
              text={peer && 'Fetch a copy of this peer’s ledger to read and verify it.'}
            >
              {fetchButton}
            </Empty>
          )
        }
      >
        {(block) => (
          <BlockRow index={block.index} title={block.title} hash={block.hash ?? ''}>
            {block.index === broken ? <Badge tone="bad">Broken</Badge> : block.void && <Badge tone="bad">Void</Badge>}
          </BlockRow>
        )}
      </VirtualList>
      {dialog.name === 'check' && <CheckCertificate onClose={dialog.close} />}
    </Split>
  );
}
