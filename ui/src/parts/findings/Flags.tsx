import { TriangleAlert } from 'lucide-react';
import { Badge } from '@/components/Badge';
import { FINDING_KINDS, type FindingKind } from './kinds';

/** One badge for all that the scan found in a share or an item. */
export function Flags({ kinds: [first, ...others] }: { kinds: FindingKind[] }) {
  if (!first) return null;
  return (
    <Badge tone="warn" icon={TriangleAlert}>
      {others.length ? `${FINDING_KINDS[first]} +${others.length}` : FINDING_KINDS[first]}
    </Badge>
  );
}
