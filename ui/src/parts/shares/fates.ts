import type { OutboxRow } from '@/api/types';

/** Where one of our shares stands, by its status. */
export const FATES: Record<OutboxRow['status'], string> = {
  held: 'Held on this ship',
  queued: 'On its way',
  pending: 'Delivered',
  accepted: 'Delivered and accepted',
  rejected: 'Delivered and rejected',
  refused: 'Refused on this ship',
  cancelled: 'Cancelled on this ship',
};
