import { useState } from 'react';
import { binder } from '@/lib/hooks';
import { merge, same, type Path } from '@/lib/merge';
import { useKept, type State } from './useKept';

/** The ways out when a record was changed elsewhere while it was being edited here. */
export interface Clash {
  /** The changes of theirs that `keepMine` replaces, in the form's words. */
  replaced: string[];
  /** Puts the edits on top of the newer record. */
  keepMine: () => void;
  takeTheirs: () => void;
}

/** What the form calls each value. A function names the part of the value that a path leads to. */
type Labels<T> = Record<keyof T, string | ((within: Path) => string)>;

type Draft<T, V> = { from: T; version: V; values: T } | undefined;

/** The editor of a dialog, whose edits end with it. */
export function useEditor<T extends object, V>(stored: T, version: V, labels: Labels<NoInfer<T>>) {
  return editor(useState<Draft<T, V>>(), stored, version, labels);
}

/** The editor of a page, whose edits wait under `name` while the person is elsewhere. */
export function usePageEditor<T extends object, V>(name: string, stored: T, version: V, labels: Labels<NoInfer<T>>) {
  return editor(useKept<Draft<T, V>>(name, undefined), stored, version, labels);
}

/**
 * A form for a stored record. Until it is edited it follows the record. After that it remembers what it was
 * edited from, so that `version` never vouches for a change that the person has not seen.
 */
function editor<T extends object, V>(
  [draft, setDraft]: State<Draft<T, V>>,
  stored: T,
  storedVersion: V,
  labels: Labels<T>,
) {
  const values = draft?.values ?? stored;
  const drop = () => setDraft(undefined);

  function set(change: Partial<T>) {
    setDraft((old = { from: stored, version: storedVersion, values: stored }) => {
      const edited = { ...old.values, ...change };
      return same(edited, old.from) ? undefined : { ...old, values: edited };
    });
  }

  function nameOf([key, ...within]: Path) {
    const label = labels[key as keyof T];
    return typeof label === 'string' ? label : label(within);
  }

  const overtaken = draft && !same(draft.from, stored) ? draft : undefined;
  const merged = overtaken && merge(overtaken.from, values, stored);
  const clash: Clash | undefined = merged && {
    replaced: [...new Set(merged.replaced.map(nameOf))],
    takeTheirs: drop,
    keepMine: () => setDraft({ from: stored, version: storedVersion, values: merged.value }),
  };
  const version = overtaken ? overtaken.version : storedVersion;
  return { values, set, bind: binder(values, set), version, changed: !same(values, stored), clash, drop };
}
