// A form's error stands at the field that it is about, and below the form only if no field is.
import { createContext, use, useLayoutEffect, useMemo, useState, type ReactNode } from 'react';
import { ApiError } from '@/api/errors';

interface Faults {
  error?: Error | null;
  /** The error that a field is showing. */
  taken?: Error;
  take?: (error: Error | undefined) => void;
}

const FaultContext = createContext<Faults>({});

/** Offers an error to the fields inside. */
export function Faults({ error, children }: { error: Error | null; children: ReactNode }) {
  const [taken, take] = useState<Error>();
  const value = useMemo(() => ({ error, taken, take }), [error, taken]);
  return <FaultContext value={value}>{children}</FaultContext>;
}

interface Subject {
  member?: string;
  label: string;
  value?: unknown;
}

/**
 * The form's error in this field's words, while the field holds the value that it is about.
 * `id` is the control that gets the focus when the error comes.
 */
export function useFault({ member, label, value }: Subject, id: string): string | undefined {
  const { error, take } = use(FaultContext);
  const fault = member && error instanceof ApiError ? error.forField(member, label) : undefined;
  const ours = fault ? error : null;
  const held = JSON.stringify(value);
  const [refused, setRefused] = useState({ error: ours, held });
  if (refused.error !== ours) setRefused({ error: ours, held });
  useLayoutEffect(() => {
    if (!ours) return;
    take?.(ours);
    const control = document.getElementById(id);
    control?.focus();
    control?.closest('.field')?.scrollIntoView({ block: 'nearest' });
    return () => take?.(undefined);
  }, [ours, take, id]);
  return refused.held === held ? fault : undefined;
}

export const useIsAtField = (error: Error | null) => use(FaultContext).taken === error;
