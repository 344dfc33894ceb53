import { FINDING_KINDS, type FindingKind } from '@/parts/findings/kinds';

/** The kinds of finding that a captain can let out, as the options of a form. This ship's own secrets never leave. */
export const PASSABLE_KINDS = (Object.keys(FINDING_KINDS) as FindingKind[])
  .filter((kind) => kind !== 'own_secret')
  .map((value) => ({ value, label: FINDING_KINDS[value] }));
