import { use, type Context } from 'react';

export function useProvided<T>(context: Context<T | undefined>): T {
  const value = use(context);
  if (!value) throw new Error('A component was used outside its provider.');
  return value;
}
