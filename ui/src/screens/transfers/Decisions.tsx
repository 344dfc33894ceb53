import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Transfer } from '@/api/types';
import { FormDialog, Opener } from '@/components/Dialog';
import { Checkboxes, Input } from '@/components/Fields';
import { Facts, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { MEMORY_POLICIES } from '@/parts/transfers/memoryPolicies';
import { abilityFacts, memoryCount } from './memory';
import { MemoryFindings, useMemoryScan } from './MemoryFindings';

export function TransferActions({ transfer }: { transfer: Transfer }) {
  const promised = !transfer.outgoing && transfer.stage === 'ready';
  const Approval = transfer.outgoing ? Release : Receive;
  const ending = transfer.outgoing ? 'cancel' : 'reject';
  return (
    <>
      <Opener
        blocked={promised && 'This ship has promised to take the agent'}
        dialog={(close) => <End transfer={transfer} how={ending} onClose={close} />}
      >
        {transfer.outgoing ? 'Cancel the transfer…' : 'Reject…'}
      </Opener>
      <Opener
        look="primary"
        blocked={
          !transfer.awaits_us &&
          (transfer.approved_by_us ? 'We have approved' : 'The destination has not stated its terms yet')
        }
        dialog={(close) => <Approval transfer={transfer} onClose={close} />}
      >
        Approve…
      </Opener>
    </>
  );
}

interface Props {
  transfer: Transfer;
  onClose: () => void;
}

const policyOf = (transfer: Transfer) => MEMORY_POLICIES.find(({ value }) => value === transfer.memory_policy)?.label;

/** The source's approval. It quotes the terms as they were when the dialog opened, so it holds for no others. */
function Release({ transfer: current, onClose }: Props) {
  const [transfer] = useState(current);
  const [withheld, setWithheld] = useState(transfer.withheld_scopes);
  const full = transfer.memory_policy === 'full';
  const scan = useMemoryScan(transfer, 'approval');
  const body = { terms: transfer.terms, withhold_scopes: withheld };
  const approve = useAction(
    (api) => ok(api.POST('/v1/transfers/{id}/approve', { params: { path: { id: transfer.transfer_id } }, body })),
    { onDone: onClose },
  );
  const total = (travels: boolean) => {
    const scopes = transfer.scopes.filter(({ scope }) => (full && !withheld.includes(scope)) === travels);
    return memoryCount({
      beliefs: scopes.reduce((sum, row) => sum + row.beliefs, 0),
      events: scopes.reduce((sum, row) => sum + row.events, 0),
    });
  };
  const secret = (scan.data?.scopes ?? []).reduce(
    (sum, row) => sum + (withheld.includes(row.scope) ? 0 : row.staying),
    0,
  );
  const less = secret ? `, less ${count(secret, 'item')} with this ship’s own secrets` : '';
  return (
    <FormDialog
      title={`Let ${transfer.agent} go to ${transfer.peer_name}?`}
      lead="Once it has departed, its token here is dead. Only the other captain can send it back."
      action={approve}
      submit="Approve"
      blocked={full && !scan.data && 'Waiting for the scan of its memory'}
      onClose={onClose}
    >
      <Facts
        of={{
          Policy: policyOf(transfer),
          Travels: total(true) + less,
          'Stays here': total(false),
          ...abilityFacts(transfer),
        }}
      />
      {full && transfer.scopes.length > 0 && (
        <Checkboxes
          label="Hold back these scopes"
          options={transfer.scopes.map(({ scope }) => ({ value: scope, label: scope }))}
          value={withheld}
          onChange={setWithheld}
        />
      )}
      {full && (
        <Section title="What the scan found in its memory">
          <MemoryFindings scan={scan} withheld={withheld} />
        </Section>
      )}
    </FormDialog>
  );
}

/** The destination's approval, which sets what the agent's claims count for here. */
function Receive({ transfer: current, onClose }: Props) {
  const [transfer] = useState(current);
  const { values, bind } = useForm({ name: '', rank: '', trust: '' });
  const body = {
    terms: transfer.terms,
    name: optional(values.name),
    rank: optional(values.rank),
    trust: values.trust === '' ? undefined : Number(values.trust),
  };
  const approve = useAction(
    (api) => ok(api.POST('/v1/transfers/{id}/approve', { params: { path: { id: transfer.transfer_id } }, body })),
    { onDone: onClose },
  );
  return (
    <FormDialog
      title={`Take ${transfer.agent} aboard?`}
      lead={`It arrives under ${policyOf(transfer) ?? 'our Standing Orders'}. Left empty, a newcomer is an ensign with trust 0.5, and a returning agent gets back what it had here.`}
      action={approve}
      submit="Approve"
      blocked={transfer.name_clash && !body.name && 'Give the agent another name'}
      onClose={onClose}
    >
      {transfer.name_clash && <Notice tone="warn">{`An agent here is already called ${transfer.agent}.`}</Notice>}
      <Input label="Name here" placeholder={transfer.name_clash ? undefined : transfer.agent} {...bind('name')} />
      <div className="columns">
        <Input label="Rank here" hint={`It claims ${transfer.record.rank}.`} {...bind('rank')} />
        <Input
          label="Trust here"
          type="number"
          min={0}
          max={1}
          step="any"
          hint={`It claims ${transfer.record.trust.toFixed(2)}.`}
          {...bind('trust')}
        />
      </div>
    </FormDialog>
  );
}

function End({ transfer, how, onClose }: Props & { how: 'reject' | 'cancel' }) {
  const [reason, setReason] = useState('');
  const verb = how === 'reject' ? 'Reject' : 'Call off';
  const end = useAction(
    (api) =>
      ok(
        api.POST(`/v1/transfers/{id}/${how}`, {
          params: { path: { id: transfer.transfer_id } },
          body: { reason: optional(reason) },
        }),
      ),
    { onDone: onClose },
  );
  return (
    <FormDialog
      title={`${verb} the transfer of ${transfer.agent}?`}
      lead="The agent stays on duty where it is."
      action={end}
      submit={verb}
      danger
      onClose={onClose}
    >
      <Input
        label="Reason"
        member="reason"
        placeholder="The other captain will see it"
        value={reason}
        onChange={setReason}
      />
    </FormDialog>
  );
}
