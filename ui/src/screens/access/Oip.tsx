import { ArrowDownLeft, ArrowUpRight, Pin } from 'lucide-react';
import { useAllAgents } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet, useList, useRead } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { Id } from '@/components/Copy';
import { Dialog, FormDialog, Opener } from '@/components/Dialog';
import { Checkbox, Checkboxes, Input, Segments, Select, TextArea } from '@/components/Fields';
import { Facts, Line, Section } from '@/components/Layout';
import { readable, record, words } from '@/components/readable';
import { Rows } from '@/components/Rows';
import { Loaded, Notice } from '@/components/States';
import { useEditor } from '@/components/useEditor';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { dotted, optional, sentence } from '@/lib/text';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { Add, parseKey, Protocol } from './shared';

type Settings = Reply<'/v1/oip'>;

const domains = (oip: Settings) => oip.listed_domains.map(({ domain }) => domain).join(', ') || 'none yet';

export function Oip() {
  const dialog = useDialog();
  const contacts = useList('/v1/oip/contacts', (page) => page.contacts);
  const exchanges = useList('/v1/oip/exchanges', (page) => page.exchanges, { query: { limit: 20 } });
  return (
    <Loaded from={useGet('/v1/oip')}>
      {(oip) => (
        <>
          <Protocol
            name="OIP"
            enabled={oip.enabled}
            note={
              oip.enabled
                ? dotted(oip.agents.map(({ id }) => id).join(', '), oip.well_known_url)
                : 'Lets agents on other domains ask yours, and run what you grant them.'
            }
          />
          <Section
            title="Exchanges"
            aside={
              <Add dialog="send" blocked={!oip.enabled && 'Turn OIP on first'}>
                Send a message
              </Add>
            }
          >
            <Rows
              list={exchanges}
              none={['No exchanges yet', 'Each message in or out is listed here with its hash, never its text.']}
            >
              {({ number, outgoing, kind, from, to, verified, verdict, msg_id, time }) => (
                <Line
                  key={number}
                  icon={outgoing ? ArrowUpRight : ArrowDownLeft}
                  title={`${sentence(kind)} from ${from} to ${to}`}
                  note={
                    <>
                      <Id value={msg_id} /> · {verified ? 'signature checked' : 'not verified'} · <Ago time={time} />
                    </>
                  }
                >
                  <Verdict verdict={verdict} />
                  <Opener compact dialog={(close) => <Compare number={number} onClose={close} />}>
                    Compare
                  </Opener>
                </Line>
              )}
            </Rows>
          </Section>
          <Section title="Pinned contacts" aside={<Add dialog="pin">Pin a contact</Add>}>
            <div className="stack tight">
              <Rows list={contacts} none={['No pinned contacts', 'Other agents are looked up at their domain.']}>
                {({ id, inbox }) => (
                  <Line key={id} icon={Pin} title={id} note={inbox}>
                    <CaptainOnly>
                      <Confirm
                        verb="Forget"
                        title={`Forget ${id}?`}
                        effect="Its key will be looked up at its domain instead. Our agents can no longer reach it, unless that domain is listed."
                        call={(api) => api.DELETE('/v1/oip/contacts/{id}', { params: { path: { id } } })}
                      />
                    </CaptainOnly>
                  </Line>
                )}
              </Rows>
              <Notice>{`Our agents can reach only these contacts and listed domains (${domains(oip)}). A captain can reach anyone.`}</Notice>
            </div>
          </Section>
          {dialog.name === 'publish' && <Publish oip={oip} onClose={dialog.close} />}
          {dialog.name === 'send' && <Send oip={oip} onClose={dialog.close} />}
          {dialog.name === 'pin' && <PinContact onClose={dialog.close} />}
        </>
      )}
    </Loaded>
  );
}

function Verdict({ verdict }: { verdict: string }) {
  const tone = ['answered', 'invoked', 'received'].includes(verdict)
    ? 'good'
    : ['started', 'unanswered'].includes(verdict)
      ? 'warn'
      : 'bad';
  return (
    <span className="fixed">
      <Badge tone={tone}>{tone === 'bad' ? `Refused: ${verdict.replaceAll('_', ' ')}` : sentence(verdict)}</Badge>
    </span>
  );
}

function Compare({ number, onClose }: { number: number; onClose: () => void }) {
  const comparison = useRead(['oip comparison', number], (api) =>
    api.POST('/v1/oip/exchanges/{number}/compare', { params: { path: { number } } }),
  );
  return (
    <Dialog title="Compare with the other ledger" onClose={onClose}>
      <Loaded from={comparison}>
        {(found) => (
          <>
            <Notice tone={found.matches ? 'good' : 'bad'}>
              {found.matches
                ? 'Both ledgers hold this message with the same hash.'
                : 'The other ledger does not hold this message with our hash.'}
            </Notice>
            <Facts
              of={{
                'Our hash': readable(found.our_body_sha256),
                'Their hash': readable(found.their_body_sha256),
                'Their verdict': found.their_verdict && <Verdict verdict={found.their_verdict} />,
                'Their receipt': found.their_invocation_id && <Id value={found.their_invocation_id} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

interface Props {
  oip: Settings;
  onClose: () => void;
}

function Publish({ oip, onClose }: Props) {
  const agents = useActiveAgents();
  const { values, bind, version, clash } = useEditor(
    {
      domain: oip.domain,
      agents: oip.agents.map(({ name }) => name),
      listed: oip.listed_domains.map(({ domain, url }) => `${domain} ${url ?? ''}`.trim()).join('\n'),
    },
    oip.version,
    { domain: 'Domain', agents: 'Agents', listed: 'Listed domains' },
  );
  const listed_domains = values.listed.split('\n').flatMap((line) => {
    const [domain, url] = line.trim().split(/\s+/);
    return domain ? { domain, url } : [];
  });
  const save = useAction(
    (api) =>
      ok(api.PUT('/v1/oip', { body: { domain: values.domain, agents: values.agents, listed_domains, version } })),
    { onDone: onClose },
  );
  const off = !values.agents.length;
  return (
    <FormDialog
      title="Publish agents over OIP"
      choices={[useAllAgents()]}
      lead="Anyone can then read their names and keys, and send them a query."
      action={save}
      clash={clash}
      submit={off && oip.enabled ? 'Turn off' : 'Publish'}
      blocked={off && !oip.enabled && 'Choose an agent first'}
      onClose={onClose}
    >
      <Input
        label="Domain"
        required={!off}
        placeholder="ship.example"
        hint="Its /.well-known/oip.json must lead to this ship’s peer listener."
        {...bind('domain')}
      />
      <Checkboxes label={agents.length ? 'Agents' : 'Agents: add one first'} options={agents} {...bind('agents')} />
      <TextArea
        label="Listed domains"
        mono
        rows={2}
        placeholder="lab.example http://10.0.0.5:7420"
        hint="One a line, with its address if it needs one. Our agents can reach only these and pinned contacts. A private domain is looked up only if it is listed."
        {...bind('listed', 'listed_domains')}
      />
    </FormDialog>
  );
}

function PinContact({ onClose }: { onClose: () => void }) {
  const { values, bind } = useForm({ id: '', inbox: '', key: '' });
  const pin = useAction(
    (api) =>
      ok(
        api.POST('/v1/oip/contacts', {
          body: { id: values.id.trim(), inbox: values.inbox, public_key_jwk: parseKey('public_key_jwk', values.key) },
        }),
      ),
    { onDone: onClose },
  );
  return (
    <FormDialog
      title="Pin a contact"
      lead="Our agents can then reach it. The ship uses this key and inbox, and makes no look-up."
      action={pin}
      submit="Pin"
      onClose={onClose}
    >
      <Input label="Agent" required placeholder="envoy@other.example" {...bind('id')} />
      <Input label="Inbox" type="url" required {...bind('inbox')} />
      <TextArea
        label="Public key"
        mono
        placeholder="Paste the JWK that its owner gave you"
        {...bind('key', 'public_key_jwk')}
      />
    </FormDialog>
  );
}

const KINDS = [
  { value: 'query', label: 'Ask' },
  { value: 'invoke', label: 'Run an object' },
] as const;

function Send({ oip, onClose }: Props) {
  const { values, bind } = useForm({
    kind: 'query' as 'query' | 'invoke',
    agent: oip.agents[0]?.name ?? '',
    to: '',
    text: '',
    key: '',
    capability: '',
    seal: false,
  });
  const { kind, agent, to, text, key, seal } = values;
  const content =
    kind === 'query' ? { body: { text } } : { body: { key, args: text }, capability: optional(values.capability) };
  const send = useAction((api) =>
    ok(api.POST('/v1/oip/messages', { body: { agent, to: to.trim(), kind, seal, ...content } })),
  );
  const answer = send.data;
  return (
    <FormDialog wide title="Send an OIP message" action={send} submit="Send" cancel="Done" onClose={onClose}>
      <Segments label="Kind" options={KINDS} {...bind('kind')} />
      <div className="columns">
        <Select
          label="From"
          options={oip.agents.map(({ name, id }) => ({ value: name, label: id }))}
          {...bind('agent')}
        />
        <Input label="To" required placeholder="envoy@other.example" {...bind('to')} />
      </div>
      {kind === 'invoke' && (
        <div className="columns">
          <Input label="Object" required {...bind('key')} />
          <Input label="Capability" type="password" required {...bind('capability')} />
        </div>
      )}
      <Input label={kind === 'query' ? 'Text' : 'Arguments'} {...bind('text')} />
      <Checkbox label="Encrypt the body to the recipient" {...bind('seal')} />
      {answer && (
        <Section
          title={`Its signed ${answer.kind === 'error' ? 'refusal' : 'answer'}${answer.sealed ? ', sealed' : ''}`}
        >
          <Facts
            of={Object.fromEntries(
              Object.entries(record(answer.body)).map(([name, value]) => [words(name), readable(value)]),
            )}
          />
        </Section>
      )}
    </FormDialog>
  );
}
