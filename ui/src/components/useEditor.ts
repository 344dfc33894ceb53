import { useState } from 'react';
import { binder } from '@/lib/hooks';

const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

/** The ways out when a record was changed elsewhere while it was being edited here. */
export interface Clash {
  /** Puts the edits on top of the newer record. */
  keepMine: () => void;
  takeTheirs: () => void;
}

/**
 * A form for a stored record. Until it is edited it follows the record. After that it remembers what it was
 * edited from, so that `version` never vouches for a change that the person has not seen.
 */
export function useEditor<T extends object, V>(stored: T, storedVersion: V) {
  const [draft, setDraft] = useState<{ from: T; version: V; values: T }>();
  const values = draft?.values ?? stored;
  const drop = () => setDraft(undefined);

  function set(change: Partial<T>) {
    setDraft((old = { from: stored, version: storedVersion, values: stored }) => {
      const edited = { ...old.values, ...change };
      return same(edited, old.from) ? undefined : { ...old, values: edited };
    });
  }

  const overtaken = draft && !same(draft.from, stored) ? draft : undefined;
  const clash: Clash | undefined = overtaken && {
    takeTheirs: drop,
    keepMine() {
      const edits = Object.entries(values).filter(([key, value]) => !same(value, overtaken.from[key as keyof T]));
      setDraft({ from: stored, version: storedVersion, values: { ...stored, ...Object.fromEntries(edits) } });
    },
  };
  const version = overtaken ? overtaken.version : storedVersion;
  return { values, set, bind: binder(values, set), version, changed: !same(values, stored), clash, drop };
}
