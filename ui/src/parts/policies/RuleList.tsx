import type { Policy, Rule } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { renamedShip } from './renamedShip';
import { RuleReach, type RuleAnalysis } from './RuleReach';
import { ruleConditions, ruleTitle } from './wording';

export function RuleList({
  rules,
  decided,
  analysis,
  ships = [],
}: {
  rules: Rule[];
  decided?: number | null;
  analysis?: RuleAnalysis[];
  ships?: Policy['ships'];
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
              <Renamed today={renamedShip(rule, ships)?.today} />
              {analysis && <RuleReach analysis={analysis[place]} />}
            </>
          }
        >
          {place === decided && <Badge tone="accent">This rule applied</Badge>}
          <Status value={rule.action} />
        </Line>
      ))}
    </ol>
  );
}

function Renamed({ today }: { today?: string }) {
  return (
    today && (
      <p>
        <Plain>{`The ship has been renamed, and the rule follows it: ${today}`}</Plain>
      </p>
    )
  );
}
