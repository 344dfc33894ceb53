import { Ticket } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useList } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { CopyBlock, Id } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Checkbox, Checkboxes, Input, Select } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Rows } from '@/components/Rows';
import { Notice } from '@/components/States';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { count, dotted } from '@/lib/text';
import { ago, moment, since } from '@/lib/time';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';
import { Add, useObjectOptions } from './shared';

type Capability = Reply<'/v1/capabilities'>['capabilities'][number];

const holder = ({ kind, audience, peer_name }: Capability) =>
  kind === 'bearer' ? 'Whoever holds the token' : (peer_name ?? audience);

function ending({ revoked, expires_at, uses, max_uses }: Capability): string | undefined {
  if (revoked) return 'Revoked';
  if (since(expires_at) >= 0) return 'Expired';
  return uses >= (max_uses ?? Infinity) ? 'Used up' : undefined;
}

export function Capabilities() {
  const dialog = useDialog();
  const list = useList('/v1/capabilities', (page) => page.capabilities, { query: { limit: 50 } });
  return (
    <Section title="Who outside may run what" aside={<Add dialog="grant">Grant a capability</Add>}>
      <Rows
        list={list}
        none={['Nobody outside may run anything', 'Grant a capability to a peer, an OIP agent or an A2A client.']}
      >
        {(capability) => {
          const { fingerprint, uses, max_uses, last_used_at } = capability;
          const [ended, objects] = [ending(capability), capability.objects.join(', ')];
          return (
            <Line
              key={fingerprint}
              icon={Ticket}
              title={`${holder(capability)} ${ended ? 'could' : 'may'} run ${objects}`}
              note={dotted(
                max_uses ? `Used ${uses} of ${count(max_uses, 'time')}` : `Used ${count(uses, 'time')}`,
                last_used_at && `last ${ago(last_used_at)}`,
                capability.relay && 'relayed onward too',
                `until ${moment(capability.expires_at)}`,
              )}
            >
              <Id value={fingerprint} />
              <span className="fixed">{ended ? <Badge>{ended}</Badge> : <Badge tone="good">Live</Badge>}</span>
              {!ended && (
                <CaptainOnly>
                  <Confirm
                    verb="Revoke"
                    title="Revoke this capability?"
                    effect={`${holder(capability)} can no longer run ${objects} with it, from this moment and for good.`}
                    call={(api) => api.DELETE('/v1/capabilities/{fingerprint}', { params: { path: { fingerprint } } })}
                  />
                </CaptainOnly>
              )}
            </Line>
          );
        }}
      </Rows>
      {dialog.name === 'grant' && <Grant onClose={dialog.close} />}
    </Section>
  );
}

const HOLDERS = [
  { value: 'peer', label: 'A peer' },
  { value: 'oip', label: 'An OIP agent or domain' },
  { value: 'bearer', label: 'An A2A client (whoever holds the token)' },
];
const LIFETIMES = [1, 24, 24 * 30, 24 * 365].map((hours) => ({
  value: String(hours * 3600),
  label: hours < 24 ? count(hours, 'hour') : count(hours / 24, 'day'),
}));

function Grant({ onClose }: { onClose: () => void }) {
  const peers = usePeerOptions('Choose…', { probos: true });
  const objects = useObjectOptions();
  const { values, bind } = useForm({
    kind: 'peer',
    peer: '',
    agent: '',
    objects: [] as string[],
    lifetime: String(30 * 86_400),
    uses: '',
    relay: false,
  });
  const audience = { peer: values.peer, oip: values.agent.trim() }[values.kind] ?? 'bearer';
  const body = {
    audience,
    objects: values.objects,
    ttl_seconds: Number(values.lifetime),
    max_uses: values.uses ? Number(values.uses) : undefined,
    relay: values.kind === 'peer' && values.relay,
  };
  // A peer needs no token: its signature stands for it.
  const grant = useAction((api) => ok(api.POST('/v1/capabilities', { body })), {
    onDone: ({ kind }) => kind === 'peer' && onClose(),
  });

  if (grant.data && grant.data.kind !== 'peer') {
    return (
      <Dialog title="Hand over this token" onClose={onClose}>
        <CopyBlock label="Capability" text={grant.data.token} />
        <Notice>{`It is shown only now. ${grant.data.kind === 'oip' ? `It works only inside an invoke signed by ${audience}.` : 'Anyone who gets it can use it over A2A.'}`}</Notice>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="Grant a capability"
      action={grant}
      submit="Grant"
      blocked={!audience ? 'Say who gets it' : !values.objects.length && 'Choose at least one object'}
      onClose={onClose}
    >
      <Select label="Who gets it" options={HOLDERS} {...bind('kind')} />
      {values.kind === 'peer' && <Select label="Peer" options={peers} {...bind('peer', 'audience')} />}
      {values.kind === 'oip' && (
        <Input label="Agent or domain" placeholder="envoy@other.example" {...bind('agent', 'audience')} />
      )}
      <Checkboxes label="Objects" options={objects} {...bind('objects')} />
      <div className="columns">
        <Select label="Valid for" options={LIFETIMES} {...bind('lifetime')} />
        <Input label="Most uses" type="number" min={1} placeholder="No limit" {...bind('uses', 'max_uses')} />
      </div>
      {values.kind === 'peer' && (
        <Checkbox label="Also carry its intents for these objects on to other ships" {...bind('relay')} />
      )}
    </FormDialog>
  );
}
