import { use, useState } from 'react';
import { ok } from '@/api/client';
import { ShipId, useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { CopyBlock } from '@/components/Copy';
import { Segments, Select } from '@/components/Fields';
import { Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useConsole } from '@/context/console';
import { CA_FILE, SaveCaFile } from '@/parts/network/SaveCaFile';
import { type Way, WAYS } from './pasted';

interface Props {
  network: Reply<'/v1/settings/network'>;
  way: Way;
  token: string;
}

const PLACES = [
  { value: 'beside', label: 'The ship’s computer' },
  { value: 'elsewhere', label: 'Another computer' },
] as const;

const SOME_QDCTL = '/path/to/qdctl';
const NAME_QDCTL = `Put the full path of qdctl in place of ${SOME_QDCTL}, or use MCP over HTTP, which needs no program.`;

/** Paste-ready settings for the program that acts as an agent. */
export function Connect({ token }: { token: string }) {
  const [kind, setKind] = useState<Way['value']>('curl');
  const [place, setPlace] = useState<(typeof PLACES)[number]['value']>('beside');
  const way = WAYS.find(({ value }) => value === kind) ?? WAYS[0];
  const Settings = place === 'beside' ? Beside : Elsewhere;
  return (
    <Section title="Connect a program">
      <div className="stack">
        <div className="row wrap">
          <Segments label="Kind of program" value={kind} onChange={setKind} options={WAYS} />
          <span className="grow" />
          <div className="row">
            <span className="small">Runs on</span>
            <Segments label="Runs on" value={place} onChange={setPlace} options={PLACES} />
          </div>
        </div>
        <Loaded from={useGet('/v1/settings/network')}>{(network) => <Settings {...{ network, way, token }} />}</Loaded>
      </div>
    </Section>
  );
}

function Beside({ network: { api_url: url }, way, token }: Props) {
  // Commissioning shows this too, before the new ship has a window.
  const shipId = use(ShipId);
  const isRemote = useConsole().ships.find(({ id }) => id === shipId)?.kind === 'remote';
  const programs = useGet('/console/programs');
  if (!url) return <Notice>This ship serves no API, so no program can connect to it.</Notice>;
  return (
    <Loaded from={programs}>
      {(found) => {
        const qdctl = isRemote ? undefined : found.qdctl;
        return (
          <>
            {isRemote && (
              <Notice>Use these on the ship’s own computer. On this one, the address leads somewhere else.</Notice>
            )}
            {way.value === 'stdio' && !qdctl && <Notice>{NAME_QDCTL}</Notice>}
            <CopyBlock label={way.title} text={way.text({ url, token, qdctl: qdctl ?? SOME_QDCTL })} />
          </>
        );
      }}
    </Loaded>
  );
}

function Elsewhere({ network, way, token }: Props) {
  const [chosen, setChosen] = useState('');
  const { agent_addresses: addresses, needs_ca_file: needsFile } = network;
  const url = addresses.includes(chosen) ? chosen : addresses[0];
  if (network.crew_reach !== 'network') return <OpenListener />;
  if (!url) return <Notice tone="warn">No address of the ship can be used. See Settings, Network.</Notice>;
  const caFile = needsFile ? `/path/to/${CA_FILE}` : undefined;
  const then =
    way.value === 'http'
      ? 'have the host trust it. A host built on Node takes its path in NODE_EXTRA_CA_CERTS.'
      : 'put its path into the text below.';
  return (
    <>
      <Select
        label="Address that it dials"
        hint="Add other names in Settings, Network."
        value={url}
        onChange={setChosen}
        options={addresses.map((address) => ({ value: address, label: address }))}
      />
      {needsFile && <Notice action={<SaveCaFile />}>{`Copy the ship’s CA file to that computer, and ${then}`}</Notice>}
      {way.value === 'stdio' && <Notice>{NAME_QDCTL}</Notice>}
      <CopyBlock label={way.title} text={way.text({ url, token, qdctl: SOME_QDCTL, caFile })} />
    </>
  );
}

function OpenListener() {
  const body = { crew_reach: 'network' } as const;
  const open = useAction((api) => ok(api.PUT('/v1/settings/network', { body })), { toastErrors: true });
  const button = (
    <Button compact busy={open.isPending} onClick={() => open.mutate()}>
      Open to the network
    </Button>
  );
  return (
    <Notice action={button}>
      Other computers cannot reach this ship’s API yet. Once it is open, they call it over TLS, and each needs a token.
    </Notice>
  );
}
