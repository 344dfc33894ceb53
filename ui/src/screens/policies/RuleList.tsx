import type { Rule } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { ruleConditions, ruleTitle } from './rules';

export function RuleList({ rules, decided }: { rules: Rule[]; decided?: number | null }) {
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
          note={ruleConditions(rule).join(' · ') || 'No further conditions'}
        >
          {place === decided && <Badge tone="accent">This rule decided</Badge>}
          <Status value={rule.action} />
        </Line>
      ))}
    </ol>
  );
}
