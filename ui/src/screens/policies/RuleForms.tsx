import { ArrowDown, ArrowUp, GripVertical, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { Direction, Rule } from '@/api/types';
import { Button } from '@/components/Button';
import { Checkbox, Checkboxes, Input, Select, TextArea } from '@/components/Fields';
import { Fold } from '@/components/Fold';
import { binder } from '@/lib/hooks';
import { ARRIVAL_KINDS } from '@/parts/findings/kinds';
import { RuleReach, type RuleAnalysis } from '@/parts/policies/RuleReach';
import { ACTIONS } from '@/parts/policies/wording';
import { AllowedFindings } from './AllowedFindings';
import { givesReason, RULE_LABELS, type RuleDraft, type RuleField } from './rules';

interface Props {
  direction: Direction;
  value: RuleDraft[];
  onChange: (rules: RuleDraft[]) => void;
  analysis: RuleAnalysis[] | undefined;
}

const phrasesHint = ({ action }: RuleDraft) =>
  `One to a line, as whole words in any case. ${action === 'accept' ? 'Every chosen item must hold one.' : 'One item is enough.'}`;

/** The rules of a draft. They are reordered by their grip, their arrows, or Alt with an arrow key. */
export function RuleForms({ direction, value: rules, onChange, analysis }: Props) {
  const [dragged, setDragged] = useState<RuleDraft>();
  function moveTo(rule: RuleDraft, place: number) {
    if (place >= 0 && place < rules.length) onChange(rules.filter((other) => other !== rule).toSpliced(place, 0, rule));
  }
  const drop = () => setDragged(undefined);
  const outgoing = direction === 'out';
  const actions = Object.entries(ACTIONS[direction]).map(([value, label]) => ({
    value: value as Rule['action'],
    label,
  }));

  return (
    <ol className="stack tight" onPointerUp={drop} onPointerLeave={drop}>
      {rules.map((rule, place) => {
        const bindValue = binder(rule, (change) => onChange(rules.with(place, { ...rule, ...change })));
        const bind = <K extends RuleField>(key: K, member: string = key) => ({
          label: RULE_LABELS[direction][key],
          ...bindValue(key, `rules[${place}].${member}`),
        });
        const confidence = (
          <Input type="number" min={0} max={1} step="any" placeholder="Any" {...bind('confidence', 'min_confidence')} />
        );
        const twoApprovers = rule.action !== 'reject' && <Checkbox {...bind('twoApprovers')} />;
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
              <Select options={actions} {...bind('action')} />
              <Input placeholder="Anyone, or a pattern: *@aurora" {...bind('pattern', 'match.peer_pattern')} />
              {outgoing ? (
                <Input placeholder="Any, or: scout, sales_*" {...bind('agents', 'match.agents')} />
              ) : (
                confidence
              )}
              <Input placeholder="Any" {...bind('scopes', 'match.scopes')} />
              <Input placeholder="Any, or a list: belief, event" {...bind('types', 'match.content_types')} />
              {outgoing ? (
                confidence
              ) : (
                <div className="flags">
                  <Checkbox {...bind('anchored')} />
                  {twoApprovers}
                </div>
              )}
              {outgoing && twoApprovers && <div className="whole">{twoApprovers}</div>}
              {givesReason(rule) && (
                <div className="whole">
                  <Input placeholder="None" {...bind('reason')} />
                </div>
              )}
              {!outgoing && (
                <div className="whole">
                  <Fold title="Findings and text" inUse={rule.findings.length > 0 || rule.phrases !== ''}>
                    <TextArea rows={2} hint={phrasesHint(rule)} {...bind('phrases', 'match.text')} />
                    {(rule.action !== 'accept' || rule.findings.length > 0) && (
                      <Checkboxes options={ARRIVAL_KINDS} {...bind('findings', 'match.findings')} />
                    )}
                  </Fold>
                </div>
              )}
              {outgoing && rule.action === 'accept' && (
                <div className="whole">
                  <AllowedFindings twoApprovers={rule.twoApprovers} {...bind('allow')} />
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
