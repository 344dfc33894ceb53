import { PenLine, Unplug } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Transfer } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Facts, Meter, Section, Step, Table } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { bytes, dotted, sentence } from '@/lib/text';
import { moment } from '@/lib/time';
import { Checks } from '@/parts/audit/Checks';
import { Certificate } from '@/parts/ledger/Certificate';
import { MEMORY_POLICIES } from '@/parts/transfers/memoryPolicies';
import { TransferActions } from './Decisions';
import { abilityFacts, memoryCount } from './memory';
import { hasMemoryToScan, ScanSection } from './MemoryFindings';

const STAGES = {
  offered: 'Waiting for its terms',
  approving: 'Waiting for their captain',
  packing: 'Packing memory',
  sending: 'Sending memory',
  ready: 'Ready at the destination',
  departed: 'Departed, arriving',
  ended: 'Ended',
} satisfies Record<Transfer['stage'], string>;

const STALLS = {
  link_down: ['Link down', 'Nothing has been heard from it lately. The transfer goes on when the link is back.'],
  peer_paused: ['Peer paused', 'We have paused it. The transfer goes on when it is resumed in Fleet.'],
  peer_blocked: ['Peer blocked', 'We have blocked it. The transfer cannot go on until it is unblocked in Fleet.'],
  peer_in_conflict: ['Peer in conflict', 'It has contradicted its own log, and must recover first.'],
} as const satisfies Record<NonNullable<Transfer['stalled']>, unknown>;

export function TransferState({ transfer }: { transfer: Transfer }) {
  if (transfer.status !== 'pending') return <Status value={transfer.status} />;
  return (
    <span className="fixed">
      {transfer.awaits_us ? (
        <Badge tone="warn">Needs our approval</Badge>
      ) : transfer.stalled ? (
        <Badge tone="warn" icon={Unplug}>
          {STALLS[transfer.stalled][0]}
        </Badge>
      ) : (
        <Badge tone="accent">{STAGES[transfer.stage]}</Badge>
      )}
    </span>
  );
}

export function TransferDetail({ id }: { id: string }) {
  const { captain } = useShip();
  return (
    <Loaded from={useGet('/v1/transfers/{id}', { path: { id } })}>
      {(transfer) => {
        const { record, posting, outgoing, peer_name } = transfer;
        const open = transfer.status === 'pending';
        return (
          <Detail
            title={`${transfer.agent} ${outgoing ? 'to' : 'from'} ${peer_name}`}
            lead={dotted(
              `Move ${record.move_number}`,
              transfer.created_at && `proposed ${moment(transfer.created_at)}`,
            )}
            actions={
              <>
                <TransferState transfer={transfer} />
                <Id value={id} />
                <RawJson title="Transfer" value={transfer} />
              </>
            }
            footer={captain && open && transfer.stage !== 'departed' && <TransferActions transfer={transfer} />}
          >
            {transfer.reason && <Notice title={sentence(transfer.status)}>{transfer.reason}</Notice>}
            {transfer.stalled && (
              <Notice tone="warn" title={`Waiting for the link to ${peer_name}`}>
                {STALLS[transfer.stalled][1]}
              </Notice>
            )}
            {open && typeof transfer.bytes_received === 'number' && Boolean(transfer.bytes_total) && (
              <Section title={`Received ${bytes(transfer.bytes_received)} of ${bytes(transfer.bytes_total ?? 0)}`}>
                <Meter label="Memory received" share={transfer.bytes_received / (transfer.bytes_total ?? 1)} />
              </Section>
            )}
            {transfer.checks.length > 0 && (
              <Section title="What we checked">
                <Checks checks={transfer.checks} />
              </Section>
            )}
            <Section title="What travels and what stays">
              <div className="stack tight">
                <WhatTravels transfer={transfer} />
                {transfer.scopes.length > 0 && (
                  <Table
                    rows={transfer.scopes}
                    columns={{
                      Scope: (row) => row.scope,
                      Holds: memoryCount,
                      Fate: (row) => (row.travels ? <Badge tone="accent">Travels</Badge> : <Badge>Stays</Badge>),
                    }}
                  />
                )}
              </div>
            </Section>
            {hasMemoryToScan(transfer) && <ScanSection transfer={transfer} />}
            <Section title={outgoing ? 'Its record' : 'Its record, as the source claims it'}>
              <Facts
                of={{
                  Identity: <Id value={transfer.agent_did} />,
                  'Rank and trust': `${sentence(record.rank)}, ${record.trust.toFixed(2)}`,
                  Qualifications: record.qualifications.join(', '),
                  Skills: record.skills.join(', '),
                  'Has served on': record.assignments.map(({ ship_name }) => ship_name).join(', then '),
                  [open ? 'Will serve here as' : 'Came aboard as']:
                    posting && `${posting.name}, ${posting.rank}, trust ${posting.trust.toFixed(2)}`,
                }}
              />
            </Section>
            <Section title="History">
              <ol className="steps card padded">
                {transfer.history.map(({ time, summary }, order) => (
                  <Step key={order} icon={PenLine} title={summary} note={moment(time)} />
                ))}
              </ol>
            </Section>
            <Certificate credential={transfer.certificate} />
          </Detail>
        );
      }}
    </Loaded>
  );
}

function WhatTravels({ transfer }: { transfer: Transfer }) {
  const policy = MEMORY_POLICIES.find(({ value }) => value === transfer.memory_policy);
  const unknown =
    transfer.status === 'pending' &&
    (transfer.outgoing ? 'Known once the destination has answered' : 'Known once the source has approved');
  const approval = (given: boolean) => (given ? 'approved' : 'not approved');
  return (
    <Facts
      of={{
        Policy: policy ? `${policy.label}. ${policy.hint}` : unknown,
        Travels: transfer.travels ? memoryCount(transfer.travels) : unknown,
        'Stays behind': transfer.stays ? memoryCount(transfer.stays) : unknown,
        ...abilityFacts(transfer),
        Captains: `We have ${approval(transfer.approved_by_us)}; ${transfer.peer_name} has ${approval(transfer.approved_by_them)}`,
      }}
    />
  );
}
