import type { Direction, Receipt } from '@/api/types';
import { useKept } from '@/components/useKept';
import { useNavigation } from '@/context/navigation';

export const NO_FILTERS = {
  direction: '' as Direction | '',
  peer: '',
  decision: '' as Receipt['decision'] | '',
  policy: '',
  person: '',
  period: { from: '', to: '' },
};

export const useKeptFilters = () => useKept('receipt filters', NO_FILTERS);

/** Opens Receipts with some filters set, and no others. */
export function useShowReceipts() {
  const { go } = useNavigation();
  const [, keep] = useKeptFilters();
  return (filters: Partial<typeof NO_FILTERS>) => {
    keep({ ...NO_FILTERS, ...filters });
    go({ screen: 'receipts' });
  };
}
