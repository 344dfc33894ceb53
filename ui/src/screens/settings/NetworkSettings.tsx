import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { Choices, Input, Select } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { Facts, Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { useShip } from '@/context/ship';
import { commaList } from '@/lib/text';
import { toast } from '@/lib/toast';
import { OPTIONAL_REACHES, REACH_OPTIONS } from '@/parts/network/reach';
import { SaveCaFile } from '@/parts/network/SaveCaFile';
import { PartsOff } from './PartsOff';

type Network = Reply<'/v1/settings/network'>;

export function NetworkSettings() {
  return (
    <Loaded from={useGet('/v1/settings/network')}>
      {(network) => (
        <>
          <PartsOff parts={network.off} />
          {network.unavailable.length > 0 && <StandIns unavailable={network.unavailable} />}
          <Section title="Addresses in use" aside={network.needs_ca_file && network.crew_listen && <SaveCaFile />}>
            <Facts
              of={{
                'For peers': network.addresses.join(', ') || 'None',
                'For crew': network.crew_addresses.join(', ') || 'None',
                'For agents': network.api_url ?? 'None',
                'Agents elsewhere': network.agent_addresses.join(', ') || 'None',
              }}
            />
          </Section>
          <Listeners network={network} />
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

function Listeners({ network }: { network: Network }) {
  const file = { remote: !useShip().entry.home, placeholder: 'Optional' };
  const portAt = network.listen.lastIndexOf(':') + 1;
  const editor = usePageEditor(
    'network',
    {
      reach: network.reach,
      port: network.listen.slice(portAt),
      publicUrl: network.public_url ?? '',
      crew: network.crew_reach,
      names: network.crew_names.join(', '),
      certificate: network.crew_certificate_file ?? '',
      key: network.crew_key_file ?? '',
    },
    network.version,
    {
      reach: 'Accept connections from',
      port: 'Port',
      publicUrl: 'Public address',
      crew: 'Crew consoles and agents may connect from',
      names: 'Other names that agents dial',
      certificate: 'Your own certificate for agents',
      key: 'Its private key',
    },
  );
  const { values, bind, version } = editor;
  const body = {
    version,
    reach: values.reach,
    listen: `${network.listen.slice(0, portAt)}${Number(values.port)}`,
    crew_reach: values.crew,
    crew_names: commaList(values.names),
    crew_certificate_file: values.certificate,
    crew_key_file: values.key,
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
        label="Crew consoles and agents may connect from"
        hint="Over TLS. Crew need a code from the Access screen, and agents their token."
        options={OPTIONAL_REACHES}
        {...bind('crew')}
      />
      <Input
        label="Other names that agents dial"
        placeholder="Optional, such as ship.example.com"
        hint="Host names or addresses, with commas between. For a new one, save the CA file again."
        {...bind('names', 'crew_names')}
      />
      <div className="columns">
        <PathField
          label="Your own certificate for agents"
          {...file}
          {...bind('certificate', 'crew_certificate_file')}
        />
        <PathField label="Its private key" {...file} {...bind('key', 'crew_key_file')} />
      </div>
    </SaveForm>
  );
}
