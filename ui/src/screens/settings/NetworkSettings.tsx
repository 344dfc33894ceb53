import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { Choices, Input, Select } from '@/components/Fields';
import { Facts, Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { toast } from '@/lib/toast';
import { OPTIONAL_REACHES, REACH_OPTIONS } from '@/parts/network/reach';
import { PartsOff } from './PartsOff';

type Network = Reply<'/v1/settings/network'>;

export function NetworkSettings() {
  return (
    <Loaded from={useGet('/v1/settings/network')}>
      {(network) => (
        <>
          <PartsOff parts={network.off} />
          {network.unavailable.length > 0 && <StandIns unavailable={network.unavailable} />}
          <Section title="Addresses in use">
            <Facts
              of={{
                'For peers': network.addresses.join(', ') || 'None',
                'For crew': network.crew_addresses.join(', ') || 'None',
                'For agents': network.api_url ?? 'None',
              }}
            />
          </Section>
          <PeerListener network={network} />
        </>
      )}
    </Loaded>
  );
}

function StandIns({ unavailable }: { unavailable: string[] }) {
  const keep = useAction((api) => ok(api.PUT('/v1/settings/network', { body: {} })), { toastErrors: true });
  const button = (
    <Button compact busy={keep.isPending} onClick={() => keep.mutate()}>
      Keep these
    </Button>
  );
  return (
    <Notice tone="warn" action={button}>
      {`The ship could not listen on ${unavailable.join(' or ')}, so it uses these addresses until it next starts.`}
    </Notice>
  );
}

function PeerListener({ network }: { network: Network }) {
  const portAt = network.listen.lastIndexOf(':') + 1;
  const editor = usePageEditor(
    'network',
    {
      reach: network.reach,
      port: network.listen.slice(portAt),
      publicUrl: network.public_url ?? '',
      crew: network.crew_reach,
    },
    network.version,
    {
      reach: 'Accept connections from',
      port: 'Port',
      publicUrl: 'Public address',
      crew: 'Crew consoles may connect from',
    },
  );
  const { values, bind, version } = editor;
  const body = {
    version,
    reach: values.reach,
    listen: `${network.listen.slice(0, portAt)}${Number(values.port)}`,
    crew_reach: values.crew,
    public_url: values.publicUrl.trim(),
  };
  const save = useAction((api) => ok(api.PUT('/v1/settings/network', { body })), {
    onDone: () => {
      editor.drop();
      toast('Network settings saved');
    },
  });
  return (
    <SaveForm action={save} editor={editor}>
      <Choices label="Accept connections from" options={REACH_OPTIONS} {...bind('reach')} />
      <div className="columns">
        <Input
          label="Port"
          type="number"
          required
          min={1}
          max={65535}
          hint="Peers that know the old port lose their way in."
          {...bind('port', 'listen')}
        />
        <Input
          label="Public address"
          type="url"
          placeholder="Optional"
          hint="For a ship behind a proxy or a forwarded port."
          {...bind('publicUrl', 'public_url')}
        />
      </div>
      <Select
        label="Crew consoles may connect from"
        hint="Over TLS, with a code from the Access screen."
        options={OPTIONAL_REACHES}
        {...bind('crew')}
      />
    </SaveForm>
  );
}
