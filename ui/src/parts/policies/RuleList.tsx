import { TriangleAlert } from 'lucide-react';
import type { Direction, Policy, Rule } from '@/api/types';
import { Badge, Status } from '@/components/Badge';
import { Line } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { renamedShip } from './renamedShip';
import { RuleReach, type RuleAnalysis } from './RuleReach';
import { ACTIONS, ruleConditions, ruleTitle } from './wording';

export function RuleList({
  rules,
  direction = 'in',
  decided,
  analysis,
  ships = [],
}: {
  rules: Rule[];
  direction?: Direction;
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
              {place + 1} · <Plain>{ruleTitle(rule, direction)}</Plain>
            </strong>
          }
          note={
            <>
              <Plain>{ruleConditions(rule, direction).join(' · ') || 'No further conditions'}</Plain>
              {Boolean(rule.allow?.length) && (
                <p className="row warn">
                  <TriangleAlert /> It lets out what the scan would hold.
                </p>
              )}
              <Renamed today={renamedShip(rule, ships)?.today} />
              {analysis && <RuleReach analysis={analysis[place]} />}
            </>
          }
        >
          {place === decided && <Badge tone="accent">This rule applied</Badge>}
          <Status value={rule.action} word={direction === 'out' ? ACTIONS.out[rule.action] : undefined} />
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
