import { useState } from 'react';
import { useKept } from '@/components/useKept';
import { binder } from '@/lib/hooks';
import { useNavigation } from './navigation';

/** A list's filters, as they were left. A visit to one record starts with `none`, so that they cannot hide it. */
export function useFilters<T extends object>(name: string, none: T) {
  const { place } = useNavigation();
  const [kept, keep] = useKept(name, none);
  const [values, setValues] = useState(place.id === undefined ? kept : none);
  function set(change: Partial<T>) {
    const changed = { ...values, ...change };
    setValues(changed);
    keep(changed);
  }
  return { values, set, bind: binder(values, set) };
}
