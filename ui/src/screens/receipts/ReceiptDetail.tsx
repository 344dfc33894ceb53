import { useGet } from '@/api/hooks';
import type { Receipt } from '@/api/types';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Facts, Section } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { Checks } from '@/parts/audit/Checks';
import { RuleList } from '@/parts/policies/RuleList';
import { ShareHistory } from '@/parts/shares/ShareHistory';
import { decisionSentence } from '@/parts/shares/wording';
import { DepartureRecord } from './DepartureRecord';
import { Signatures } from './Signatures';

export function ReceiptDetail({ id }: { id: string }) {
  return (
    <Loaded from={useGet('/v1/federation/receipts/{id}', { path: { id } })}>
      {(receipt) => (
        <Detail
          title={decisionSentence(receipt)}
          lead={dotted(`${receipt.workspace} / ${receipt.scope}`, moment(receipt.timestamp))}
          actions={<RawJson title="Receipt" value={receipt} />}
        >
          <Signatures receipt={receipt} />
          {receipt.departure ? (
            <DepartureRecord receipt={receipt} departure={receipt.departure} />
          ) : (
            <ArrivalRecord id={receipt.share_id} />
          )}
          {receipt.policy_id && <PolicyThen id={receipt.policy_id} receipt={receipt} />}
          <Section title="This receipt">
            <Facts
              of={{
                Receipt: <Id value={id} />,
                'Share’s hash': receipt.share_hash && <Id value={receipt.share_hash} />,
                'Ship’s key': <Id value={receipt.key_id} />,
                Signature: <Id value={receipt.signature} />,
                'Log entry':
                  receipt.proof &&
                  `${(receipt.proof.index + 1).toLocaleString('en')} of ${receipt.proof.size.toLocaleString('en')}`,
              }}
            />
          </Section>
        </Detail>
      )}
    </Loaded>
  );
}

function ArrivalRecord({ id }: { id: string }) {
  return (
    <Loaded from={useGet('/v1/federation/inbox/{id}', { path: { id }, query: { limit: 1 } })}>
      {(share) => (
        <>
          <Section title="The share’s story">
            <ShareHistory share={share} />
          </Section>
          <Section title="What we checked">
            <Checks checks={share.checks} />
          </Section>
        </>
      )}
    </Loaded>
  );
}

function PolicyThen({ id, receipt }: { id: string; receipt: Receipt }) {
  const query = { limit: 1, cursor: String((receipt.policy_version ?? 0) + 1) };
  return (
    <Loaded from={useGet('/v1/federation/policies/{id}/versions', { path: { id }, query })}>
      {({ versions }) => {
        const policy = versions.find(({ version }) => version === receipt.policy_version);
        return (
          policy && (
            <Section title={`The policy as it was: ${policy.name}, version ${policy.version}`}>
              <RuleList rules={policy.rules} direction={policy.direction} decided={receipt.rule_matched} />
            </Section>
          )
        );
      }}
    </Loaded>
  );
}
