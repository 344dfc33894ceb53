import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Input, Select } from '@/components/Fields';
import { Facts, Section } from '@/components/Layout';
import { readable } from '@/components/readable';
import { useForm } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';

export function SendIntent({
  object = '',
  peer = '',
  onClose,
}: {
  object?: string;
  peer?: string;
  onClose: () => void;
}) {
  const peers = usePeerOptions('Here, or wherever it is granted', { probos: true });
  const { values, bind } = useForm({ object, peer, text: '' });
  const body = {
    intent: values.object.trim(),
    peer: optional(values.peer),
    params: values.text ? { text: values.text } : {},
  };
  const send = useAction((api) => ok(api.POST('/v1/intents', { body })));
  const done = send.data;
  return (
    <FormDialog title="Run an object" action={send} submit="Run" cancel="Done" onClose={onClose}>
      <div className="columns">
        <Input label="Object" required {...bind('object', 'intent')} />
        <Select label="Where" options={peers} {...bind('peer')} />
      </div>
      <Input label="Text to pass" placeholder="Optional" {...bind('text', 'params')} />
      {done && (
        <Section title="Result">
          <Facts
            of={{
              Answer: readable(done.result),
              'Run by':
                done.path.length > 1
                  ? (peers.find(({ value }) => value === done.handled_by)?.label ??
                    `A ship ${count(done.path.length - 1, 'hop')} away`)
                  : done.outside_agent
                    ? `The outside agent ${done.outside_agent}, called by this ship`
                    : 'This ship',
            }}
          />
        </Section>
      )}
    </FormDialog>
  );
}
