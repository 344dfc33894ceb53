import type { Rule } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Reach, type RuleAnalysis } from './Reach';
import { ruleConditions, ruleTitle } from './rules';

export function RuleList({
  rules,
  decided,
  analysis,
}: {
  rules: Rule[];
  decided?: number | null;
  analysis?: RuleAnalysis[];
}) {
  return (
    <ol className="card rows">
      {rules.map((rule, place) => (
        <Line
          key={place}
          title={
            <strong>
              {place + 1} · <Plain>{ruleTitle(rule)}</Plain>
            </strong>
          }
          note={
            <>
              <Plain>{ruleConditions(rule).join(' · ') || 'No further conditions'}</Plain>
              {analysis && <Reach analysis={analysis[place]} />}
            </>
          }
        >
          {place === decided && <Badge tone="accent">This rule decided</Badge>}
          <Status value={rule.action} />
        </Line>
      ))}
    </ol>
  );
}
