// Shows JSON whose shape we do not fix (an event's data, a certificate's claims) as text rather than as code.
import type { ReactNode } from 'react';
import { sentence } from '@/lib/text';
import { moment } from '@/lib/time';
import { Id } from './Copy';
import { Plain } from './Plain';

const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;
const IDENTIFIER = /^(did:\S+|(0x)?[0-9a-f]{32,}|z[1-9A-Za-z]{40,})$/;

export function record(value: unknown): Record<string, unknown> {
  return value instanceof Object && !Array.isArray(value) ? (value as Record<string, unknown>) : {};
}

/** `birthCertificate` and `birth_certificate` become `Birth certificate`. */
export const words = (name: string) =>
  sentence(name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));

/** Any JSON value on one line. */
export function inline(value: unknown): string {
  if (Array.isArray(value)) return value.map(nested).join(', ');
  if (!(value instanceof Object)) return String(value);
  return Object.entries(value)
    .map(([name, member]) => `${name}: ${nested(member)}`)
    .join(', ');
}

const nested = (value: unknown) => (value instanceof Object ? `(${inline(value)})` : inline(value));

export function readable(value: unknown): ReactNode {
  const text = value === undefined || value === null ? '' : inline(value);
  if (TIME.test(text) && !Number.isNaN(Date.parse(text))) return moment(text);
  return text && (IDENTIFIER.test(text) ? <Id value={text} /> : <Plain>{text}</Plain>);
}
