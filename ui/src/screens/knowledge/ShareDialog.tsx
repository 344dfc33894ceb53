import { useAllRecipients } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useRead } from '@/api/hooks';
import type { Item, SharedItem } from '@/api/types';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Select, toggled } from '@/components/Fields';
import { Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { count, optional, sentence } from '@/lib/text';
import { Reasoning } from '@/parts/items/Reasoning';

const PLACES = ['workspace', 'scope'] as const;

/** Sends items of one agent, after showing all that will leave the ship. */
export function ShareDialog({ items, onClose }: { items: Item[]; onClose: () => void }) {
  const { go } = useNavigation();
  const { values, set, bind } = useForm({ recipient: '', workspace: '', scope: '', withhold: [] as string[] });
  const recipients = useAllRecipients().data?.filter(({ did }) => did !== items[0]?.agent_did);
  const idsOf = (kind: string) => items.filter((item) => item.kind === kind).map(({ id }) => id);
  const body = {
    recipient_id: values.recipient,
    agent: items[0]?.agent,
    beliefs: idsOf('belief'),
    events: idsOf('event'),
    withhold: values.withhold,
    workspace: optional(values.workspace),
    scope: optional(values.scope),
  };
  // A share has one workspace and one scope, so where the items differ the person chooses.
  const mixed = PLACES.map((place) => ({ place, names: [...new Set(items.map((item) => item[place]))] })).filter(
    ({ names }) => names.length > 1,
  );
  const unchosen = values.recipient ? mixed.find(({ place }) => !values[place])?.place : 'recipient';
  const preview = useRead(
    ['share preview', body],
    (api) => api.POST('/v1/federation/share/preview', { body }),
    !unchosen,
  );
  const send = useAction((api) => ok(api.POST('/v1/federation/share', { body })), {
    onDone: ({ share_id }) => go({ screen: 'knowledge', tab: 'outbox', id: share_id }),
  });

  const withholding = (item: SharedItem) =>
    !item.chosen &&
    (!item.withheld || values.withhold.includes(item.id)) && (
      <Button look="quiet" compact onClick={() => set({ withhold: toggled(values.withhold, item.id) })}>
        {item.withheld ? 'Include' : 'Withhold'}
      </Button>
    );

  return (
    <FormDialog
      wide
      title={`Share ${count(items.length, items[0]?.kind ?? 'item')}`}
      lead="What is sent cannot be fetched back."
      action={send}
      submit="Send"
      blocked={unchosen ? `Choose a ${unchosen} first` : !preview.data && 'Waiting for the preview'}
      onClose={onClose}
    >
      <Select
        label="Recipient"
        options={[
          { value: '', label: 'Choose an agent…' },
          ...(recipients ?? []).map(({ did, address }) => ({ value: did, label: address })),
        ]}
        {...bind('recipient', 'recipient_id')}
      />
      {recipients?.length === 0 && (
        <Notice>
          There is nobody to share with yet. Pair with a ship that has agents, or add a second agent here.
        </Notice>
      )}
      {mixed.map(({ place, names }) => (
        <Select
          key={place}
          label={sentence(place)}
          hint={`These items are in ${count(names.length, place)}. They all arrive in the one that you choose.`}
          options={[{ value: '', label: 'Choose…' }, ...names.map((name) => ({ value: name, label: name }))]}
          {...bind(place)}
        />
      ))}
      {!unchosen && (
        <Loaded from={preview}>
          {(share) => (
            <>
              <Section
                title={`All that will leave: ${count(share.item_count, 'item')}, to ${share.workspace} / ${share.scope}`}
              >
                <Reasoning items={share.items} total={share.item_count} beside={withholding} />
              </Section>
              {share.items.some((item) => item.withheld) && (
                <Notice>With support withheld, no rule can accept this share. A person on the other ship must.</Notice>
              )}
            </>
          )}
        </Loaded>
      )}
    </FormDialog>
  );
}
