import { kindsBut, OF_ARRIVALS } from '@/parts/findings/kinds';

/** The kinds of finding that a captain can let out, as the options of a form. This ship's own secrets never leave. */
export const PASSABLE_KINDS = kindsBut('own_secret', ...OF_ARRIVALS);
