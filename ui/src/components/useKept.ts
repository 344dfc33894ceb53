import { use, useSyncExternalStore, type Dispatch, type SetStateAction } from 'react';
import { ShipId } from '@/api/hooks';

const kept = new Map<string, unknown>();
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Drops a ship's kept searches and drafts that hold this text. */
export function forgetKept(ship: string | undefined, text: string) {
  const needle = JSON.stringify(text).slice(1, -1).toLowerCase();
  for (const [key, value] of kept) {
    if (key.startsWith(`${ship ?? ''} `) && JSON.stringify([value]).toLowerCase().includes(needle)) kept.delete(key);
  }
  for (const listener of listeners) listener();
}

export type State<T> = [T, Dispatch<SetStateAction<T>>];

/** State that outlasts its screen, for each ship, until the console quits. `initial` must be a constant. */
export function useKept<T>(name: string, initial: T): State<T> {
  const key = `${use(ShipId) ?? ''} ${name}`;
  const read = () => (kept.has(key) ? (kept.get(key) as T) : initial);
  function write(next: SetStateAction<T>) {
    kept.set(key, next instanceof Function ? next(read()) : next);
    for (const listener of listeners) listener();
  }
  return [useSyncExternalStore(subscribe, read), write];
}
