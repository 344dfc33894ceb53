import type { SharedItem } from '@/api/types';
import { inline, record } from '@/components/readable';
import { dotted, sentence } from '@/lib/text';

/** A belief's conclusion, or an event's data. Data that is one sentence speaks for itself. */
export function headline({ conclusion, type, data }: Pick<SharedItem, 'conclusion' | 'type' | 'data'>): string {
  if (conclusion) return conclusion;
  const [first, ...others] = typeof data === 'string' ? [data] : Object.values(record(data));
  if (typeof first === 'string' && first.includes(' ') && !others.length) return first;
  return dotted(sentence(type ?? ''), inline(data ?? '')) || 'Erased';
}
