import { endOfDay, isDay, startOfDay, today } from './time';

/** The first and last day, as typed. An end that is empty is open. */
export interface Period {
  from: string;
  to: string;
}

/** The ends that are whole dates. */
export function daysOf({ from, to }: Period) {
  const [first, last] = [from.trim(), to.trim()].map((day) => (isDay(day) ? day : undefined));
  return { first, last };
}

export function instantsOf(period: Period) {
  const { first, last } = daysOf(period);
  return { since: first && startOfDay(first), until: last && endOfDay(last) };
}

export function faultOf(period: Period): string | undefined {
  const { first, last } = daysOf(period);
  if (period.from.trim() && !first) return `From needs a date such as ${today()}`;
  if (period.to.trim() && !last) return `To needs a date such as ${today()}`;
  return first && last && first > last ? 'From is after To' : undefined;
}
