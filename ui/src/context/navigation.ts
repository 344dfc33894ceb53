import { createContext, useLayoutEffect, useRef } from 'react';
import type { List } from '@/api/hooks';
import type { Rule } from '@/api/types';
import { useProvided } from './useProvided';

export type ScreenName =
  | 'overview'
  | 'inbox'
  | 'policies'
  | 'agents'
  | 'knowledge'
  | 'fleet'
  | 'transfers'
  | 'keys'
  | 'access'
  | 'ledger'
  | 'receipts'
  | 'settings';

/** Where the user is. Any screen can send them to a record, a tab or a dialog of another. */
export interface Place {
  screen: ScreenName;
  tab?: string;
  id?: string;
  dialog?: string;
  /** The first rule of a policy that is yet to be saved, and its workspace. */
  rule?: Rule;
  workspace?: string;
}

interface Navigation {
  place: Place;
  go: (place: Place) => void;
  /** Changes the place within the screen. */
  move: (change: Partial<Place>) => void;
}

export const NavigationContext = createContext<Navigation | undefined>(undefined);
export const useNavigation = () => useProvided(NavigationContext);

/** The dialog that the place names. */
export function useDialog() {
  const { place, move } = useNavigation();
  return { name: place.dialog, open: (dialog: string) => move({ dialog }), close: () => move({ dialog: undefined }) };
}

/**
 * Props for a list whose selection is the place's record. The first fresh row is selected once, and then stays so.
 * A record stays open when the ship's changes take it off the list, but not when the person's own filter does.
 */
export function useSelection<T>(list: List<T>, rowKey: (row: T) => string) {
  const { place, move } = useNavigation();
  /** The filter under which the record was opened, or last found. */
  const opened = useRef({ id: place.id, filter: list.filter });

  // Before the paint, so that no frame is spent on a list with nothing selected.
  useLayoutEffect(() => {
    if (opened.current.id !== place.id) opened.current = { id: place.id, filter: list.filter };
    if (list.outdated || (place.id !== undefined && opened.current.filter === list.filter)) return;
    const keys = list.data?.map(rowKey) ?? [];
    const id = keys.find((key) => key === place.id) ?? keys[0];
    opened.current.filter = list.filter;
    if (id !== place.id) move({ id });
  });

  function onSelect(id: string | undefined) {
    // An outdated row has yet to be found among the fresh ones.
    if (list.outdated) opened.current = { id, filter: undefined };
    move({ id });
  }
  return { list, rowKey, selected: place.id, onSelect };
}
