import { useAllRecipients } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useRead } from '@/api/hooks';
import type { Body, Item, SharePreview } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Checkbox, Select } from '@/components/Fields';
import { Plain } from '@/components/Plain';
import { Loaded, Notice, Problem } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { count, optional, sentence } from '@/lib/text';
import { Disclosure } from '@/parts/shares/Disclosure';
import { obstacleOf } from '@/parts/shares/trimming';
import { useSigning } from '@/parts/crew/useSigning';
import { WithheldSupport } from '@/parts/shares/WithheldSupport';
import { OtherRecipients, useOtherPreviews } from './OtherRecipients';

const PLACES = ['workspace', 'scope'] as const;

function usePreview(body: Body<'/v1/federation/share'>, enabled: boolean) {
  return useRead(['share preview', body], (api) => api.POST('/v1/federation/share/preview', { body }), enabled);
}

/** What sending would do. The preview is of the request without the captain's release, which sending adds. */
function prospectOf(preview: SharePreview, mustSign?: boolean): { submit: string; blocked?: string; notice?: string } {
  const { status, reason, finding_count, approvals_needed } = preview;
  const blocked = status === 'refused' ? `A rule refuses this share. ${reason ?? ''}` : obstacleOf(preview);
  if (blocked) return { submit: 'Send', blocked };
  if (status !== 'held') return { submit: 'Send' };
  if (mustSign) {
    const notice = `It is held (${preview.hold ?? ''}). You then release it with your own key, under Inbox, Outgoing.`;
    return { submit: 'Hold for release', notice };
  }
  if (approvals_needed > 1) {
    const notice = 'A rule asks for two people. Yours is the first approval, and the share is held for the second.';
    return { submit: 'Approve and hold', notice };
  }
  const notice = `It leaves at once with ${count(finding_count, 'finding')}, and its receipt names you. An agent’s would be held: ${preview.hold ?? ''}.`;
  return { submit: 'Release and send', notice };
}

/** Sends items of one agent, after showing all that will leave the ship. */
export function ShareDialog({ items, onClose }: { items: Item[]; onClose: () => void }) {
  const { go } = useNavigation();
  const { values, set, bind } = useForm({
    recipient: '',
    others: [] as string[],
    workspace: '',
    scope: '',
    withhold: [] as string[],
    onward: false,
  });
  const recipients = useAllRecipients().data?.filter(({ did }) => did !== items[0]?.agent_did);
  const options = (recipients ?? []).map(({ did, address }) => ({ value: did, label: address }));
  const others = values.others.filter((did) => did !== values.recipient);
  const idsOf = (kind: string) => items.filter((item) => item.kind === kind).map(({ id }) => id);
  const untrimmed = {
    recipient_id: values.recipient,
    agent: items[0]?.agent,
    beliefs: idsOf('belief'),
    events: idsOf('event'),
    workspace: optional(values.workspace),
    scope: optional(values.scope),
  };
  const body = {
    ...untrimmed,
    withhold: values.withhold.length ? values.withhold : undefined,
    onward: values.onward || undefined,
  };
  // A share has one workspace and one scope, so where the items differ the person chooses.
  const mixed = PLACES.map((place) => ({ place, names: [...new Set(items.map((item) => item[place]))] })).filter(
    ({ names }) => names.length > 1,
  );
  const unchosen = values.recipient ? mixed.find(({ place }) => !values[place])?.place : 'recipient';
  // The tree is that of the whole share, so that a tick neither reloads nor moves it.
  const whole = usePreview(untrimmed, !unchosen);
  const { data: preview, error } = usePreview(body, !unchosen);
  const further = useOtherPreviews(body, others, preview);
  const mustSign = useSigning().data?.must_sign;
  const own = preview && whole.data && prospectOf(preview, mustSign);
  const prospect = own && { ...own, blocked: own.blocked ?? further.blocked };
  // A share that was previewed as clean is not released, so the ship holds it if the scan has since found something.
  const release = Boolean(preview?.finding_count);
  const to = others.length > 0 && { recipient_id: undefined, recipient_ids: [values.recipient, ...others] };
  const send = useAction((api) => ok(api.POST('/v1/federation/share', { body: { ...body, ...to, release } })), {
    onDone: ({ share_id }) => go({ screen: 'knowledge', tab: 'outbox', id: share_id }),
  });

  return (
    <FormDialog
      wide
      title={`Share ${count(items.length, items[0]?.kind ?? 'item')}`}
      lead="What is sent cannot be fetched back."
      action={send}
      submit={prospect?.submit ?? 'Send'}
      blocked={
        unchosen
          ? `Choose a ${unchosen} first`
          : prospect
            ? prospect.blocked
            : (error?.message ?? 'Waiting for the preview')
      }
      extra={
        <span className="small" role="status">
          <Plain>{prospect?.blocked ?? prospect?.notice}</Plain>
        </span>
      }
      onClose={onClose}
    >
      <Select
        label="Recipient"
        options={[{ value: '', label: 'Choose an agent…' }, ...options]}
        {...bind('recipient', 'recipient_id')}
      />
      {values.recipient && (
        <OtherRecipients
          options={options.filter(({ value }) => value !== values.recipient)}
          previews={further.previews}
          value={others}
          onChange={(chosen) => set({ others: chosen })}
        />
      )}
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
      <Checkbox label="Let the recipient’s ship pass these items on" {...bind('onward')} />
      {!unchosen && (
        <Loaded from={whole}>
          {(share) => (
            <>
              <Disclosure
                title={`All that will leave: ${count((preview ?? share).item_count, 'item')}, to ${share.workspace} / ${share.scope}`}
                share={share}
                trimming={{
                  withheld: values.withhold,
                  onChange: (withhold) => set({ withhold }),
                  canWithhold: (item) => !item.chosen,
                  preview,
                }}
              />
              <Problem error={error} />
              {preview && <WithheldSupport preview={preview} />}
            </>
          )}
        </Loaded>
      )}
    </FormDialog>
  );
}
