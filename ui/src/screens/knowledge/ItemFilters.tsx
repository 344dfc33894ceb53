import { ListFilter } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAllAgents } from '@/api/all';
import { Button } from '@/components/Button';
import { Checkbox, Input, SearchBox, Select } from '@/components/Fields';
import { useFilters } from '@/context/useFilters';
import { useSettled } from '@/lib/hooks';
import { faultOf, instantsOf } from '@/lib/period';
import { optional } from '@/lib/text';

const FOLDED = { more: false, everyWord: false, workspace: '', reader: '', from: '', to: '' };
const NO_FILTER = { words: '', origin: '', agent: '', standing: '', ...FOLDED };
const ORIGINS = [
  { value: '', label: 'Any origin' },
  { value: 'local', label: 'Our own' },
  { value: 'foreign', label: 'From peers' },
];
const STANDINGS = [
  { value: '', label: 'Those that stand' },
  { value: 'only', label: 'Only withdrawn ones' },
  { value: 'all', label: 'Standing and withdrawn' },
];

/** The filters of a list of items, and the query that they make. */
export function useItemFilters(kind: string) {
  const form = useFilters(`${kind} filters`, NO_FILTER);
  const { words, everyWord, origin, agent, standing, workspace, reader, from, to } = useSettled(form.values);
  const narrowing = {
    ask: everyWord ? undefined : optional(words),
    q: everyWord ? optional(words) : undefined,
    origin: optional(origin),
    author: optional(agent),
    workspace: optional(workspace),
    agent: optional(reader),
    only_withdrawn: standing === 'only' || undefined,
    ...instantsOf({ from, to }),
  };
  return {
    form,
    query: { ...narrowing, withdrawn: standing === 'all' || undefined },
    narrows: Object.values(narrowing).some(Boolean),
    clear: () => form.set(NO_FILTER),
  };
}

interface Props {
  kind: string;
  form: ReturnType<typeof useItemFilters>['form'];
  /** A further button. */
  children: ReactNode;
}

export function ItemFilters({ kind, form, children }: Props) {
  const agents = (useAllAgents().data ?? []).map(({ name }) => ({ value: name, label: name }));
  const { values, set, bind } = form;
  const fault = faultOf(values);
  return (
    <>
      <SearchBox label={`Search ${kind}s, or ask a question`} {...bind('words')} />
      <div className="row">
        <Select bare label="Agent" options={[{ value: '', label: 'Any agent' }, ...agents]} {...bind('agent')} />
        <Select bare label="Origin" options={ORIGINS} {...bind('origin')} />
      </div>
      <div className="row">
        <Select bare label="Standing" options={STANDINGS} {...bind('standing')} />
        <Button
          icon={ListFilter}
          label="More filters"
          aria-pressed={values.more}
          onClick={() => set({ ...FOLDED, more: !values.more })}
        />
        {children}
      </div>
      {values.more && (
        <>
          <div className="row">
            <Input label="From" placeholder="YYYY-MM-DD" {...bind('from')} />
            <Input label="To" placeholder="YYYY-MM-DD" {...bind('to')} />
          </div>
          {fault && (
            <p className="small bad" role="status">
              {fault}
            </p>
          )}
          <div className="row">
            <Input bare label="Workspace" placeholder="Any workspace" {...bind('workspace')} />
            <Select
              bare
              label="Read by"
              options={[
                { value: '', label: 'Any reader' },
                ...agents.map(({ value }) => ({ value, label: `Read by ${value}` })),
              ]}
              {...bind('reader')}
            />
          </div>
          <Checkbox label="Need every word, newest first" {...bind('everyWord')} />
        </>
      )}
    </>
  );
}
