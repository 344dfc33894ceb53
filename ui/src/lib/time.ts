import { count } from './text';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const clockFormat = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });
const dateFormat = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });
// A day such as `2026-12-31` parses as midnight UTC, whatever zone it is a day of.
const dayFormat = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeZone: 'UTC' });

/** The viewer's time zone, in which the console counts every day and shows every time. */
export const ZONE = dateFormat.resolvedOptions().timeZone;

export const clock = (time: string) => clockFormat.format(new Date(time));
export const date = (time: string | number) => dateFormat.format(new Date(time));

export const addDays = (day: string, days: number) => new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);

/** Whether the text is a day such as `2026-12-31`, in the years that a ship can have seen. */
export const isDay = (text: string) =>
  /^(19|2\d)\d\d-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && addDays(text, 0) === text;

const dayOf = (time: Date) => new Date(time.getTime() - time.getTimezoneOffset() * MINUTE).toISOString().slice(0, 10);
export const today = () => dayOf(new Date());

export const startOfDay = (day: string) => new Date(`${day}T00:00`).toISOString();
/** The day's last instant, since a ship's `until` is inclusive. */
export const endOfDay = (day: string) => new Date(Date.parse(startOfDay(addDays(day, 1))) - 1).toISOString();

/** `28 Dec 2026`, or `26 Dec 2026 to 28 Dec 2026`. */
export const daysName = (...ends: string[]) =>
  [...new Set(ends)].map((day) => dayFormat.format(new Date(day))).join(' to ');

export function dayName(time: string): string {
  const day = dayOf(new Date(time));
  if (day === today()) return 'today';
  return day === addDays(today(), -1) ? 'yesterday' : date(time);
}

/** `today at 10:30`, `12 Dec 2026 at 10:30`. */
export const moment = (time: string) => `${dayName(time)} at ${clock(time)}`;

/** A date from a file. One that had no time of day is kept as midnight UTC, and is that day in every zone. */
export const claimedDate = (time: string) =>
  time.endsWith('T00:00:00.000Z') ? dayFormat.format(new Date(time)) : `${date(time)} at ${clock(time)}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < MINUTE) return `${Math.floor(ms / 1000)} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  return ms < DAY ? `${Math.floor(ms / HOUR)} h` : count(Math.floor(ms / DAY), 'day');
}

export const since = (time: string) => Date.now() - Date.parse(time);

export const ago = (time: string) => (since(time) < MINUTE ? 'just now' : `${duration(since(time))} ago`);
