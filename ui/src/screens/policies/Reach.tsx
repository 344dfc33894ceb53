import { TriangleAlert } from 'lucide-react';
import { useRead } from '@/api/hooks';
import type { Body, Reply } from '@/api/types';
import { Plain } from '@/components/Plain';
import { useSettled } from '@/lib/hooks';
import { count } from '@/lib/text';

export type RuleAnalysis = Reply<'/v1/federation/policies/analyse', 'post'>['rules'][number];

const NAMED = 4;

/** The ship's view of each rule. Absent while the policy is being typed, so it never describes another rule. */
export function useAnalysis(policy: Body<'/v1/federation/policies'>): RuleAnalysis[] | undefined {
  const text = JSON.stringify(policy);
  const settled = useSettled(text) === text;
  return useRead(
    ['analysis', text],
    (api) => api.POST('/v1/federation/policies/analyse', { body: { policy } }),
    settled,
  ).data?.rules;
}

/** Whom a rule reaches today, and why it may never fire. */
export function Reach({ analysis }: { analysis: RuleAnalysis | undefined }) {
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
