import { TriangleAlert } from 'lucide-react';
import type { Reply } from '@/api/types';
import { Plain } from '@/components/Plain';
import { count } from '@/lib/text';

export type RuleAnalysis = Reply<'/v1/federation/policies/analyse', 'post'>['rules'][number];

const NAMED = 4;

/** Whom a rule reaches today, and why it may never fire. */
export function RuleReach({ analysis }: { analysis: RuleAnalysis | undefined }) {
  if (!analysis) return <p className="small reach">&nbsp;</p>;
  const { reaches, reach_count, peers, warnings } = analysis;
  const more = reach_count > NAMED ? ` and ${reach_count - NAMED} more` : '';
  return (
    <div className="small reach">
      {reach_count > 0 && (
        <Plain>{`Reaches ${count(reach_count, 'agent')} on ${count(peers.length, 'ship')} today: ${reaches.slice(0, NAMED).join(', ')}${more}`}</Plain>
      )}
      {warnings.map((warning) => (
        <p key={warning} className="row warn">
          <TriangleAlert /> <Plain>{warning}</Plain>
        </p>
      ))}
    </div>
  );
}
