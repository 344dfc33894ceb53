import { count } from './text';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const clockFormat = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });
const dateFormat = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });
const utcDayFormat = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

export const clock = (time: string) => clockFormat.format(new Date(time));
export const date = (time: string | number) => dateFormat.format(new Date(time));

/** For the ship's daily counts, whose days are UTC. */
export const utcDay = (day: string) => utcDayFormat.format(new Date(day));
export const addDays = (day: string, days: number) => new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);

export function dayName(time: string): string {
  const day = date(time);
  if (day === date(Date.now())) return 'today';
  return day === date(Date.now() - DAY) ? 'yesterday' : day;
}

/** `today at 10:30`, `12 Dec 2026 at 10:30`. */
export const moment = (time: string) => `${dayName(time)} at ${clock(time)}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < MINUTE) return `${Math.floor(ms / 1000)} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  return ms < DAY ? `${Math.floor(ms / HOUR)} h` : count(Math.floor(ms / DAY), 'day');
}

export const since = (time: string) => Date.now() - Date.parse(time);

export const ago = (time: string) => (since(time) < MINUTE ? 'just now' : `${duration(since(time))} ago`);

export const today = () => new Date().toISOString().slice(0, 10);
