import { useEffect, useEffectEvent, useState } from 'react';
import { isShortcut, isTyped, type Shortcut } from './gestures';

/** Single-key shortcuts. They rest while the user types or a dialog or menu is open. */
export function useKeys(keys: Partial<Record<Shortcut, () => void>>, { repeat = false } = {}) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const handler = isShortcut(event.key) && keys[event.key];
    if (!handler || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !repeat)) return;
    // The Esc that closed a dialog arrives here after the dialog has gone.
    if (event.defaultPrevented || isTyped(event) || document.querySelector('[role=dialog], [role=menu]')) return;
    event.preventDefault();
    handler();
  });
  useEffect(() => {
    window.addEventListener('keydown', onKey);
    return () => window.removeEventListener('keydown', onKey);
  }, []);
}

/** The value once it has stopped changing, so that typing does not search on every key. */
export function useSettled<T>(value: T, ms = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

/** The props that tie a control to one of a form's values. A value is taken to fill the request's member of its name. */
export const binder =
  <T extends object>(values: T, set: (change: Partial<T>) => void) =>
  <K extends keyof T & string>(key: K, member: string = key) => ({
    member,
    value: values[key],
    onChange: (value: T[K]) => set({ [key]: value } as unknown as Partial<T>),
  });

/** A form's values, and the props that bind a control to one of them. */
export function useForm<T extends object>(initial: T) {
  const [values, setValues] = useState(initial);
  const set = (change: Partial<T>) => setValues((old) => ({ ...old, ...change }));
  return { values, set, bind: binder(values, set), changed: JSON.stringify(values) !== JSON.stringify(initial) };
}

const NEWEST_SHOWN = 5;

/** How many rows of a history are folded away, until `unfold` shows them all. */
export function useFolded(length: number) {
  const [whole, setWhole] = useState(false);
  // A link in place of a single row would hide it and save nothing.
  const folded = whole || length <= NEWEST_SHOWN + 1 ? 0 : length - NEWEST_SHOWN;
  return { folded, unfold: () => setWhole(true) };
}
