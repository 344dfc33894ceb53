import type { Direction, Receipt } from '@/api/types';
import { Status } from '@/components/Badge';

const LEAVING: Record<Receipt['decision'], string> = { accepted: 'Sent', review: 'Held', rejected: 'Refused' };

/** The API has one name for a decision in both directions. People have two. */
export function Verdict({ decision, direction }: { decision: Receipt['decision']; direction: Direction }) {
  return <Status value={decision} word={direction === 'out' ? LEAVING[decision] : undefined} />;
}
