import { useGet } from '@/api/hooks';
import type { InboxShare } from '@/api/types';
import { Section } from '@/components/Layout';
import { OldAndNew } from '@/parts/withdrawals/OldAndNew';

/** The beliefs of ours that a share corrects, each beside its correction. */
export function Corrects({ share }: { share: InboxShare }) {
  const enabled = share.items.some(({ replaces }) => replaces?.length);
  const context = useGet('/v1/federation/inbox/{id}/context', { path: { id: share.share_id } }, { enabled }).data;
  const pairs = (context?.items ?? []).flatMap(({ id, replaces }) => {
    const corrected = share.items.find((item) => item.id === id);
    return corrected ? replaces.map((old) => ({ old, corrected })) : [];
  });
  return (
    pairs.length > 0 && (
      <Section title="What it corrects">
        <div className="stack tight">
          {pairs.map((pair) => (
            <OldAndNew key={`${pair.old.id} ${pair.corrected.id}`} {...pair} shown={pair.corrected.id} />
          ))}
        </div>
      </Section>
    )
  );
}
