// An act's before and after, as one row for each thing that differs.
import type { Reply, Rule } from '@/api/types';
import { record, words } from '@/components/readable';
import { dotted } from '@/lib/text';
import { FINDING_KINDS, type FindingKind } from '@/parts/findings/kinds';
import { DIRECTIONS, ruleConditions, ruleTitle } from '@/parts/policies/wording';

export type Act = Reply<'/v1/acts'>['acts'][number];
type Fact = [name: string, text: string];

/** What a bare value is, by the act's action or the first part of it. */
const SUBJECTS: Record<string, string> = {
  crew: 'Role',
  peer: 'Status',
  'agent.create': 'DID',
  'agent.outcome': 'Trust',
  'agent.retire': 'Status',
  'backup.make': 'File',
  'object.approve': 'Address',
};

const isPlain = (value: unknown) => !(value instanceof Object);
const said = (value: unknown) => (typeof value === 'boolean' ? (value ? 'Yes' : 'No') : String(value));

/** Every plain value inside this one, under the names that lead to it. */
function facts(name: string, value: unknown): Fact[] {
  if (value === null || value === undefined) return [];
  if (isPlain(value)) return [[name, said(value)]];
  if (!Array.isArray(value))
    return Object.entries(value).flatMap(([key, member]) => facts(dotted(name, words(key)), member));
  if (value.every(isPlain)) return [[name, value.map(said).join(', ')]];
  return value.flatMap((member, place) => facts(`${name} ${place + 1}`, member));
}

function factsOf(action: string, state: unknown): Fact[] {
  const [topic = ''] = action.split('.');
  const { rules, ...rest } = record(state);
  if (topic === 'policy' && Array.isArray(rules)) {
    const direction = rest.direction === 'out' ? 'out' : 'in';
    const sentences = (rules as Rule[]).map((rule) =>
      dotted(ruleTitle(rule, direction), ...ruleConditions(rule, direction)),
    );
    return [
      ...facts('', { ...rest, direction: DIRECTIONS[direction] }),
      ...sentences.map((text, place): Fact => [`Rule ${place + 1}`, text]),
    ];
  }
  if (action === 'settings.retention') return facts('Rule', state);
  if (Array.isArray(rest.calls_may_carry)) {
    const kinds = (rest.calls_may_carry as FindingKind[]).map((kind) => FINDING_KINDS[kind]);
    return facts('', { ...rest, calls_may_carry: kinds });
  }
  // Null and the empty list are opposites here, and both would read as nothing.
  if ('visible_agents' in rest) {
    const names = rest.visible_agents as string[] | null;
    return facts('', { ...rest, visible_agents: names ? names.join(', ') || 'None' : 'All' });
  }
  return facts('', state).map(([name, text]) => [name || (SUBJECTS[action] ?? SUBJECTS[topic] ?? 'Detail'), text]);
}

export function changesOf(act: Act) {
  const [before, after] = [new Map(factsOf(act.action, act.before)), new Map(factsOf(act.action, act.after))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((name) => ({ name, before: before.get(name) ?? '', after: after.get(name) ?? '' }))
    .filter((change) => change.before !== change.after);
}
