import { use, useSyncExternalStore, type Dispatch, type SetStateAction } from 'react';
import { ShipId } from '@/api/hooks';

const kept = new Map<string, unknown>();
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

const wordsOf = (text: string) =>
  ` ${
    text
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(' ') ?? text
  } `;

function holds(value: unknown, phrase: string): boolean {
  if (typeof value === 'string') return wordsOf(value).includes(wordsOf(phrase));
  const members: unknown[] = Object.values(value ?? {});
  return members.some((member) => holds(member, phrase));
}

/** Drops a ship's kept searches and drafts that hold this phrase as whole words. */
export function forgetKept(ship: string | undefined, phrase: string) {
  for (const [key, value] of kept) {
    if (key.startsWith(`${ship ?? ''} `) && holds(value, phrase)) kept.delete(key);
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
