import { CircleAlert, MessageSquare, ShieldCheck, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { EvidenceReport, Reply } from '@/api/types';
import type { Tone } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Facts, Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { clock, date, ZONE } from '@/lib/time';

const stamp = (time: string) => `${date(time)} at ${clock(time)}`;

interface SentencesProps {
  title: string;
  icon: LucideIcon;
  tone?: Tone;
  of: string[];
}

function Sentences({ title, of, ...looks }: SentencesProps) {
  if (!of.length) return null;
  return (
    <Section title={title}>
      <ul className="card rows">
        {of.map((sentence, place) => (
          <Line key={place} title={sentence} {...looks} />
        ))}
      </ul>
    </Section>
  );
}

export function JoinVerdict({ joined }: { joined: Reply<'/console/audit/join', 'post'> }) {
  const { forks, agreed, not_compared, same_ship, matched, mismatched, unmatched_count } = joined;
  return (
    <div className="stack tight">
      {forks.length > 0 && (
        <Notice tone="bad" title="The two files expose a fork">
          {forks.join(' ')}
        </Notice>
      )}
      {!same_ship && (
        <Notice
          tone={joined.valid ? 'good' : 'bad'}
          title={`Both ships saw the same bytes in ${count(matched, 'share')}`}
        >
          {dotted(
            mismatched.length > 0 && `Their hashes differ for ${mismatched.join(', ')}`,
            unmatched_count > 0 && `${count(unmatched_count, 'share')} in one file only`,
          )}
        </Notice>
      )}
      {agreed.length > 0 && (
        <Notice tone="good" title="The logs agree">
          {agreed.join(' ')}
        </Notice>
      )}
      {not_compared.length > 0 && <Notice title="Not compared">{not_compared.join(' ')}</Notice>}
    </div>
  );
}

function coverage({ complete, partial, gaps }: EvidenceReport) {
  if (complete) return 'No receipt of the period was left out.';
  if (partial) return 'It is partial: filters were set, so other receipts may exist.';
  return gaps.some((gap) => gap.may_touch_period)
    ? 'A gap may have cost it records of its period.'
    : 'It does not prove that nothing was left out.';
}

/** What one file proves, what it leaves to its ship's word, and what is wrong with it. */
export function EvidenceVerdict({ report }: { report: EvidenceReport }) {
  const { valid, since, until, exported_at, faults, warnings } = report;
  const soundTone = warnings.length ? 'warn' : 'good';
  return (
    <div className="stack tight">
      <Notice
        tone={valid ? soundTone : 'bad'}
        title={valid ? `The evidence of ${report.ship_name} verifies` : 'This file does not verify'}
      >
        {valid ? coverage(report) : faults[0]}
      </Notice>
      <Sentences title="Further faults" icon={CircleAlert} tone="bad" of={faults.slice(1)} />
      <Sentences title="To ask about" icon={TriangleAlert} tone="warn" of={warnings} />
      <Sentences title="Proved" icon={ShieldCheck} tone="good" of={report.proved} />
      <Sentences title="On the ship’s word alone" icon={MessageSquare} of={report.ships_word} />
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
            count(report.acts, 'act'),
            count(report.runs, 'run'),
          ),
          'Compromised keys':
            report.under_compromised_keys > 0 && `Signed ${count(report.under_compromised_keys, 'receipt')}`,
          Witnesses:
            report.witnesses
              .map(
                ({ name, size, known }) =>
                  `${name}, ${size} of ${report.size} entries${known ? '' : ' (not in your policy)'}`,
              )
              .join('; ') || 'None',
          'Time stamps':
            report.stamps.map(({ authority, time }) => `${authority}, ${stamp(time)}`).join('; ') || 'None',
        }}
      />
    </div>
  );
}
