import { useRead } from '@/api/hooks';
import type { SentShare } from '@/api/types';
import { useKept } from '@/components/useKept';
import type { Trimming } from '@/parts/shares/trimming';

const NO_TICKS: Record<string, string[]> = {};

/** A reviewer's ticks on a held share, which outlast a look at another one, and what would leave with them. */
export function useTrimming(share: SentShare, limit: number | undefined, enabled: boolean) {
  const id = share.share_id;
  const [ticks, setTicks] = useKept('withheld', NO_TICKS);
  // A first approver may have taken a ticked item out already. One that is merely not loaded keeps its tick.
  const withheld = (ticks[id] ?? []).filter((ticked) => {
    const item = share.items.find((other) => other.id === ticked);
    return item ? !item.withheld : share.items.length < share.item_count;
  });
  // A preview scans the share again, so it is read anew only when something that bears on it has changed.
  const grounds = [share.approved_by, share.cannot_release, share.hold, share.trace, share.findings];
  const read = useRead(
    ['release preview', id, withheld, limit, grounds],
    (api) =>
      api.POST('/v1/federation/outbox/{id}/preview', {
        params: { path: { id }, query: { limit } },
        body: { withhold: withheld },
      }),
    enabled,
  );
  const { belief_count, event_count } = share.payload_summary;
  const trimming: Trimming = {
    withheld,
    onChange: (next) => setTicks((old) => ({ ...old, [id]: next })),
    canWithhold: (item) => !item.chosen || belief_count + event_count > 1,
    preview: read.data,
  };
  return { trimming, error: read.error };
}
