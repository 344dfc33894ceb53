import { Send } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { ItemRecord, Reply } from '@/api/types';
import { Status } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Input, TextArea } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { headline } from '@/parts/items/headline';
import { LiveDeliveries } from '@/parts/withdrawals/Deliveries';
import { SupportPicker } from './SupportPicker';

type Correction = NonNullable<Reply<'/v1/beliefs', 'post'>['correction']>;

export function CorrectDialog({ item, onClose }: { item: ItemRecord; onClose: () => void }) {
  const { move } = useNavigation();
  const { values, bind, changed } = useForm({
    conclusion: item.conclusion ?? '',
    confidence: String(item.confidence ?? ''),
    support: item.support.filter(({ status }) => status === 'active'),
    reason: '',
  });
  const body = {
    agent: item.agent,
    replaces: [item.id],
    conclusion: values.conclusion,
    confidence: values.confidence ? Number(values.confidence) : undefined,
    supported_by: values.support.map(({ id }) => id),
    reason: optional(values.reason),
  };
  const correct = useAction((api) => ok(api.POST('/v1/beliefs', { body })));
  const made = correct.data;

  if (made?.correction) return <Corrected correction={made.correction} onClose={() => move({ id: made.belief_id })} />;
  return (
    <FormDialog
      title="Correct this belief"
      lead="The old belief is withdrawn wherever it went, and the new one is offered to those who got it. This cannot be undone."
      action={correct}
      submit="Correct"
      blocked={(!values.conclusion.trim() && 'Write the conclusion first') || (!changed && 'Nothing has changed')}
      outdated={item.status !== 'active' && `It was ${item.status}.`}
      onClose={onClose}
    >
      <Notice title="The old belief">{headline(item)}</Notice>
      <TextArea label="New conclusion" rows={2} {...bind('conclusion')} />
      <div className="columns">
        <Input
          label="Confidence"
          type="number"
          required={typeof item.confidence === 'number'}
          min={0}
          max={1}
          step="any"
          {...bind('confidence')}
        />
        <Input label="Reason" placeholder="Its holders will see it" {...bind('reason')} />
      </div>
      <SupportPicker agent={item.agent} except={item.id} {...bind('support')} />
    </FormDialog>
  );
}

function Corrected({ correction, onClose }: { correction: Correction; onClose: () => void }) {
  const { offers, withdrawal_id } = correction;
  return (
    <Dialog title="The belief is corrected" lead="Each offer passes our rules, and then the peer’s." onClose={onClose}>
      <Section title="The new belief is offered to">
        <ul className="card rows">
          {offers.map((offer, place) => (
            <Offer key={place} offer={offer} />
          ))}
          {!offers.length && <Line title="Nobody got the old belief from this ship" />}
        </ul>
      </Section>
      <LiveDeliveries id={withdrawal_id} />
    </Dialog>
  );
}

/** It follows the share, whose status in the reply is only its first. */
function Offer({ offer }: { offer: Correction['offers'][number] }) {
  const { go } = useNavigation();
  const id = offer.share_id ?? '';
  const sent = useGet('/v1/federation/outbox/{id}', { path: { id }, query: { limit: 1 } }, { enabled: id !== '' }).data;
  const status = sent?.status ?? offer.status;
  return (
    <Line icon={Send} title={offer.recipient_id} note={status === offer.status && offer.why}>
      {status ? <Status value={status} /> : <Status value="failed" word="Not offered" />}
      {id && <Id value={id} onOpen={() => go({ screen: 'knowledge', tab: 'outbox', id })} />}
    </Line>
  );
}
