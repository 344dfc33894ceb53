import { useRead } from '@/api/hooks';
import type { Body } from '@/api/types';
import { useSettled } from '@/lib/hooks';
import type { RuleAnalysis } from '@/parts/policies/RuleReach';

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
