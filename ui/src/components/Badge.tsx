import clsx from 'clsx';
import { Ban, Check, Clock, Eraser, Pause, TriangleAlert, Undo2, X, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { sentence } from '@/lib/text';
import { Plain } from './Plain';

export type Tone = 'good' | 'warn' | 'bad' | 'accent';

const TONE_ICONS: Partial<Record<Tone, LucideIcon>> = { good: Check, warn: Clock, bad: X };

/** A verdict's colour never comes without its icon. */
export function Badge({ tone, icon, children }: { tone?: Tone; icon?: LucideIcon; children: ReactNode }) {
  const Icon = icon ?? (tone && TONE_ICONS[tone]);
  return (
    <span className={clsx('badge', tone)}>
      {Icon && <Icon />}
      <span className="clip">{typeof children === 'string' ? <Plain>{children}</Plain> : children}</span>
    </span>
  );
}

const STATUSES: Record<string, { tone?: Tone; icon?: LucideIcon } | undefined> = {
  accept: { tone: 'good' },
  accepted: { tone: 'good' },
  active: { tone: 'good' },
  admitted: { tone: 'good' },
  completed: { tone: 'good' },
  done: { tone: 'good' },
  failed: { tone: 'bad' },
  not_run: { tone: 'bad' },
  unknown: { tone: 'warn', icon: TriangleAlert },
  running: { icon: Clock },
  retracted: { tone: 'bad', icon: Undo2 },
  recalled: { tone: 'bad', icon: Undo2 },
  erased: { tone: 'bad', icon: Eraser },
  reject: { tone: 'bad' },
  rejected: { tone: 'bad' },
  refused: { tone: 'bad' },
  declined: { tone: 'bad' },
  blocked: { tone: 'bad', icon: Ban },
  conflict: { tone: 'bad', icon: TriangleAlert },
  review: { tone: 'warn' },
  pending: { tone: 'warn' },
  held: { tone: 'warn' },
  departing: { tone: 'warn' },
  queued: { icon: Clock },
  paused: { icon: Pause },
};

/** Any status word of the API, or another `word` with its look. */
export function Status({ value, word = sentence(value) }: { value: string; word?: string }) {
  return (
    <span className="fixed">
      <Badge {...STATUSES[value]}>{word}</Badge>
    </span>
  );
}

/** A tick or a cross before a line of text. */
export function Mark({ holds }: { holds: boolean }) {
  const Icon = holds ? Check : X;
  return <Icon className={holds ? 'good' : 'bad'} role="img" aria-label={holds ? 'Holds' : 'Fails'} />;
}
