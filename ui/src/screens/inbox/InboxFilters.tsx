import { useState } from 'react';
import type { Query } from '@/api/types';
import { Input, SearchBox, Select } from '@/components/Fields';
import { useFilters } from '@/context/useFilters';
import { useSettled } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { ARRIVAL_KINDS, type FindingKind } from '@/parts/findings/kinds';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';

type InboxQuery = Query<'/v1/federation/inbox'>;

const HOUR_MS = 3_600_000;

const AGES = [
  { value: '', label: 'Any age' },
  { value: 'new', label: 'Under a day', bound: 'since', hours: 24 },
  { value: 'hour', label: 'Over an hour', bound: 'until', hours: 1 },
  { value: 'day', label: 'Over a day', bound: 'until', hours: 24 },
  { value: 'week', label: 'Over a week', bound: 'until', hours: 7 * 24 },
];

type FindingChoice = '' | 'any' | 'none' | FindingKind;

const FINDINGS: { value: FindingChoice; label: string }[] = [
  { value: '', label: 'Flagged or not' },
  { value: 'any', label: 'Flagged' },
  { value: 'none', label: 'Not flagged' },
  ...ARRIVAL_KINDS,
];

const NO_FILTER = {
  filtering: false,
  words: '',
  peer: '',
  agent: '',
  scope: '',
  age: '',
  finding: '' as FindingChoice,
};

function byFinding(finding: FindingChoice): InboxQuery {
  if (finding === 'any' || finding === 'none') return { flagged: finding === 'any' };
  return finding ? { finding } : {};
}

function byAge(age: string, now: number): InboxQuery {
  const { bound, hours } = AGES.find(({ value }) => value === age) ?? {};
  return bound && hours ? { [bound]: new Date(now - hours * HOUR_MS).toISOString() } : {};
}

/** The inbox's search and filters, and the query that they make. */
export function useInboxFilters() {
  const filters = useFilters('inbox filters', NO_FILTER);
  const { filtering } = filters.values;
  const { words, peer, agent, scope, age, finding } = useSettled(filters.values);
  const peers = usePeerOptions('Any peer');
  // An age counts from when it was chosen. A moving bound would change the list, and clear the marks.
  const [now, setNow] = useState(Date.now);
  const ship = peer && peers.find(({ value }) => value === peer)?.label;
  const sender = optional(agent) && ship ? `${agent.trim()}@${ship}` : (optional(agent) ?? optional(peer));
  const narrowed = { peer_id: sender, scope: optional(scope), ...byAge(age, now), ...byFinding(finding) };
  function onAge(chosen: string) {
    setNow(Date.now());
    filters.set({ age: chosen });
  }
  return {
    ...filters,
    peers,
    onAge,
    query: { q: optional(words), ...(filtering && narrowed) } satisfies InboxQuery,
    isNarrowed: filtering || Boolean(optional(words)),
    clear: () => filters.set({ filtering: false, words: '' }),
  };
}

export function InboxFilters({ filters }: { filters: ReturnType<typeof useInboxFilters> }) {
  const { bind, values, peers, onAge } = filters;
  return (
    <>
      <SearchBox label="Search the shares" {...bind('words')} />
      {values.filtering && (
        <div className="inbox-filters">
          <Select bare label="Peer" options={peers} {...bind('peer')} />
          <Input bare label="Sending agent" placeholder="Any agent" {...bind('agent')} />
          <Select bare label="Age" options={AGES} value={values.age} onChange={onAge} />
          <Input bare label="Scope" placeholder="Any scope" {...bind('scope')} />
          <Select bare label="Finding" options={FINDINGS} {...bind('finding')} />
        </div>
      )}
    </>
  );
}
