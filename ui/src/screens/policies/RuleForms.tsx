import { ArrowDown, ArrowUp, GripVertical, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { Button } from '@/components/Button';
import { Checkbox, Input, Select } from '@/components/Fields';
import { binder } from '@/lib/hooks';
import { RuleReach, type RuleAnalysis } from '@/parts/policies/RuleReach';
import { givesReason, RULE_LABELS, type RuleDraft } from './rules';

const ACTIONS = [
  { value: 'accept', label: 'Accept' },
  { value: 'review', label: 'Hold for review' },
  { value: 'reject', label: 'Reject' },
] as const;

interface Props {
  value: RuleDraft[];
  onChange: (rules: RuleDraft[]) => void;
  analysis: RuleAnalysis[] | undefined;
}

/** The rules of a draft. They are reordered by their grip, their arrows, or Alt with an arrow key. */
export function RuleForms({ value: rules, onChange, analysis }: Props) {
  const [dragged, setDragged] = useState<RuleDraft>();
  function moveTo(rule: RuleDraft, place: number) {
    if (place >= 0 && place < rules.length) onChange(rules.filter((other) => other !== rule).toSpliced(place, 0, rule));
  }
  const drop = () => setDragged(undefined);

  return (
    <ol className="stack tight" onPointerUp={drop} onPointerLeave={drop}>
      {rules.map((rule, place) => {
        const bindValue = binder(rule, (change) => onChange(rules.with(place, { ...rule, ...change })));
        const bind = <K extends keyof typeof RULE_LABELS>(key: K, member: string = key) => ({
          label: RULE_LABELS[key],
          ...bindValue(key, `rules[${place}].${member}`),
        });
        return (
          <li
            key={rule.key}
            className="card rule-form"
            aria-label={`Rule ${place + 1}`}
            data-dragged={rule === dragged}
            onPointerEnter={() => dragged && moveTo(dragged, place)}
            onKeyDown={(event) => {
              const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
              if (!step) return;
              event.preventDefault();
              moveTo(rule, place + step);
            }}
          >
            <div className="row">
              <span
                className="row grip grow"
                onPointerDown={(event) => {
                  event.preventDefault();
                  setDragged(rule);
                }}
              >
                <GripVertical className="muted" />
                <strong>Rule {place + 1}</strong>
              </span>
              <Button
                look="quiet"
                compact
                icon={ArrowUp}
                label="Move up"
                blocked={place === 0 && 'It is first already'}
                onClick={() => moveTo(rule, place - 1)}
              />
              <Button
                look="quiet"
                compact
                icon={ArrowDown}
                label="Move down"
                blocked={place === rules.length - 1 && 'It is last already'}
                onClick={() => moveTo(rule, place + 1)}
              />
              <Button
                look="quiet"
                compact
                icon={Trash2}
                label="Remove the rule"
                blocked={rules.length === 1 && 'A policy needs a rule'}
                onClick={() => onChange(rules.toSpliced(place, 1))}
              />
            </div>
            <div className="rule-fields">
              <Select options={ACTIONS} {...bind('action')} />
              <Input placeholder="Anyone, or a pattern: *@aurora" {...bind('pattern', 'match.peer_pattern')} />
              <Input
                type="number"
                min={0}
                max={1}
                step="any"
                placeholder="Any"
                {...bind('confidence', 'min_confidence')}
              />
              <Input placeholder="Any" {...bind('scopes', 'match.scopes')} />
              <Input placeholder="Any, or a list: belief, event" {...bind('types', 'match.content_types')} />
              <div className="flags">
                <Checkbox {...bind('anchored')} />
                {rule.action !== 'reject' && <Checkbox {...bind('twoApprovers')} />}
              </div>
              {givesReason(rule) && (
                <div className="whole">
                  <Input placeholder="None" {...bind('reason')} />
                </div>
              )}
            </div>
            <RuleReach analysis={analysis?.[place]} />
          </li>
        );
      })}
    </ol>
  );
}
