import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Id } from '@/components/Copy';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { Facts } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useForm } from '@/lib/hooks';
import { count, dotted, optional } from '@/lib/text';
import { clock, date, ZONE } from '@/lib/time';

/** Checks one evidence file, or two ships' files against each other. It uses no ship. */
export function VerifyDialog({ file = '', onClose }: { file?: string; onClose: () => void }) {
  const { values, set } = useForm({ file, other: '', ship: '' });
  const verify = useAction(async (api) => {
    const ship = optional(values.ship);
    if (!values.other)
      return {
        reports: [await ok(api.POST('/console/audit/verify', { body: { file: values.file, ship } }))],
        joined: undefined,
      };
    const joined = await ok(api.POST('/console/audit/join', { body: { files: [values.file, values.other], ship } }));
    return { reports: joined.reports, joined };
  });
  // A finding is about what was in the fields, and goes when they change.
  const bind = (key: keyof typeof values) => ({
    value: values[key],
    onChange: (value: string) => {
      set({ [key]: value });
      verify.reset();
    },
  });
  const { reports = [], joined } = verify.data ?? {};
  return (
    <FormDialog
      wide
      title="Verify evidence"
      lead="This needs no ship, key or network."
      action={verify}
      submit="Verify"
      cancel="Done"
      blocked={!values.file && 'Choose a file first'}
      onClose={onClose}
    >
      <div className="columns">
        <PathField label="Evidence file" {...bind('file')} />
        <PathField label="Another ship’s, to join with it" placeholder="Optional" {...bind('other')} />
      </div>
      <Input
        label="Expected ship"
        placeholder="did:probos:…"
        hint="Its DID, from a source that you trust. Without it, the file proves only that some ship signed it."
        {...bind('ship')}
      />
      {joined && (
        <Notice
          tone={joined.valid ? 'good' : 'bad'}
          title={`Both ships saw the same bytes in ${count(joined.matched, 'share')}`}
        >
          {dotted(
            joined.mismatched.length > 0 && `Their hashes differ for ${joined.mismatched.join(', ')}`,
            joined.unmatched_count > 0 && `${count(joined.unmatched_count, 'share')} in one file only`,
          )}
        </Notice>
      )}
      {reports.map((report, place) => (
        <Findings key={place} report={report} />
      ))}
    </FormDialog>
  );
}

const stamp = (time: string) => `${date(time)} at ${clock(time)}`;

function Findings({ report }: { report: Reply<'/console/audit/verify', 'post'> }) {
  const { valid, complete, partial, since, until, exported_at, faults } = report;
  const coverage = complete
    ? 'No receipt of the period was left out.'
    : partial
      ? 'It is partial: filters were set, so other receipts may exist.'
      : 'It does not prove that no receipt was left out.';
  return (
    <div className="stack tight">
      <Notice
        tone={valid ? 'good' : 'bad'}
        title={valid ? `The evidence of ${report.ship_name} verifies` : 'This file does not verify'}
      >
        {valid ? coverage : faults.join(' ')}
      </Notice>
      <Facts
        of={{
          Ship: report.ship && <Id value={report.ship} />,
          Period: until && `${since ? stamp(since) : 'From the start'} to ${stamp(until)}`,
          Exported: exported_at && `${stamp(exported_at)} (${ZONE})`,
          Holds: dotted(
            count(report.receipts, 'incoming receipt'),
            count(report.departures, 'outgoing receipt'),
            count(report.shares_sent, 'sent share'),
            count(report.policy_versions, 'policy version'),
          ),
          'Compromised keys':
            report.under_compromised_keys > 0 && `Signed ${count(report.under_compromised_keys, 'receipt')}`,
          'Time stamps':
            report.stamps.map(({ authority, time }) => `${authority}, ${stamp(time)}`).join('; ') || 'None',
        }}
      />
    </div>
  );
}
