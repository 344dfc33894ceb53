import { Bot } from 'lucide-react';
import { useAllObjects } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import { Badge } from '@/components/Badge';
import { Confirm } from '@/components/Confirm';
import { FormDialog } from '@/components/Dialog';
import { Checkboxes, Input } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Rows } from '@/components/Rows';
import { Loaded } from '@/components/States';
import { useEditor } from '@/components/useEditor';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { count, dotted } from '@/lib/text';
import { AgentFields, NO_TERMS, termsBody } from './AgentFields';
import { Add, Protocol, useObjectOptions } from './shared';

const CARDS = {
  verified: { tone: 'good', word: 'Signed' },
  self_signed: { tone: undefined, word: 'Self-signed' },
  unchecked: { tone: undefined, word: 'Signature not checked' },
  unsigned: { tone: undefined, word: 'Unsigned' },
} as const;

const SECRETS = {
  bearer: 'bearer token',
  basic: 'password',
  header: 'API key in a header',
  query: 'API key in the address',
  cookie: 'API key in a cookie',
};

export function A2a() {
  const dialog = useDialog();
  const agents = useList('/v1/a2a/agents', (page) => page.agents);
  return (
    <Loaded from={useGet('/v1/a2a')}>
      {({ enabled, objects, card_url, version }) => (
        <>
          <Protocol
            name="A2A"
            enabled={enabled}
            note={
              enabled
                ? dotted(objects.join(', '), card_url)
                : 'Offers objects as skills to A2A clients that hold a bearer capability.'
            }
          />
          <Section title="Outside agents" aside={<Add dialog="add">Add an outside agent</Add>}>
            <Rows
              list={agents}
              none={['No outside agents', 'Add one by its address, and its skills become objects of this ship.']}
            >
              {({ name, title, url, tenant, auth, signature, key_url, objects: keys }) => (
                <Line
                  key={name}
                  icon={Bot}
                  title={title}
                  note={dotted(
                    keys.join(', '),
                    url,
                    tenant && `tenant ${tenant}`,
                    auth && SECRETS[auth.kind],
                    key_url && `key from ${key_url}`,
                  )}
                >
                  <span className="fixed">
                    <Badge tone={CARDS[signature].tone}>{CARDS[signature].word}</Badge>
                  </span>
                  <CaptainOnly>
                    <Confirm
                      verb="Remove"
                      title={`Remove ${title}?`}
                      effect={`Its ${count(keys.length, 'object')} will be removed too, with all grants of them: ${keys.join(', ')}.`}
                      call={(api) => api.DELETE('/v1/a2a/agents/{name}', { params: { path: { name } } })}
                    />
                  </CaptainOnly>
                </Line>
              )}
            </Rows>
          </Section>
          {dialog.name === 'publish' && (
            <Publish published={enabled ? objects : []} read={version} onClose={dialog.close} />
          )}
          {dialog.name === 'add' && <AddAgent onClose={dialog.close} />}
        </>
      )}
    </Loaded>
  );
}

function Publish({ published, read, onClose }: { published: string[]; read: string; onClose: () => void }) {
  const options = useObjectOptions();
  const { values, bind, version, clash } = useEditor({ objects: published }, read, { objects: 'Objects' });
  const objects = values.objects.filter((key) => options.some(({ value }) => value === key));
  const enabled = objects.length > 0;
  const save = useAction((api) => ok(api.PUT('/v1/a2a', { body: { enabled, objects, version } })), { onDone: onClose });
  return (
    <FormDialog
      title="Publish objects over A2A"
      choices={[useAllObjects()]}
      lead="Anyone can read their names and descriptions. Running one takes a bearer capability."
      action={save}
      clash={clash}
      submit={!enabled && published.length ? 'Turn off' : 'Publish'}
      blocked={!enabled && !published.length && 'Choose an object first'}
      onClose={onClose}
    >
      <Checkboxes label="Objects" options={options} {...bind('objects')} />
    </FormDialog>
  );
}

function AddAgent({ onClose }: { onClose: () => void }) {
  const address = useForm({ url: '' });
  const terms = useForm(NO_TERMS);
  const add = useAction(
    async (api) => ok(api.POST('/v1/a2a/agents', { body: { ...address.values, ...termsBody(terms.values) } })),
    { onDone: onClose },
  );
  return (
    <FormDialog
      title="Add an outside agent"
      lead="What your agents pass to its skills leaves the ship."
      action={add}
      submit="Add"
      onClose={onClose}
    >
      <Input label="Address" type="url" required placeholder="https://agent.example" {...address.bind('url')} />
      <AgentFields bind={terms.bind} />
    </FormDialog>
  );
}
