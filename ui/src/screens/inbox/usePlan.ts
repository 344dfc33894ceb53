import { useGet, useRead } from '@/api/hooks';
import type { InboxShare, Reply } from '@/api/types';
import { useKept } from '@/components/useKept';
import type { Deciding } from './DecisionBar';

export type Twin = Reply<'/v1/federation/inbox/{id}/similar'>['twins'][number];
export type Plan = ReturnType<typeof usePlan>;

const NO_CHOICES: Record<string, boolean> = {};

/** What a decision on this share would do: which of its items stay out, and which twins are decided with it. */
export function usePlan(share: InboxShare, deciding: Deciding, leaving: Set<string>) {
  const id = share.share_id;
  const pending = share.status === 'pending';
  const similar = useGet('/v1/federation/inbox/{id}/similar', { path: { id } }, { enabled: pending }).data;
  const [choices, setChoices] = useKept('twins decided together', NO_CHOICES);
  const twins = (pending && similar ? similar.twins : []).filter((twin) => !leaving.has(twin.share_id));
  const goesAlong = (twin: Twin) => choices[`${id} ${twin.share_id}`] ?? twin.differs.length === 0;
  const along = twins.filter(goesAlong);

  const named = pending ? deciding.exceptOf(share) : [];
  const body = { except: named, twins: along.map((twin) => twin.share_id) };
  // What a first approver left out of this share stays out of its twins too.
  const isTrimmed = named.length > 0 || (share.left_out_count > 0 && along.length > 0);
  const trial = useRead(
    ['part', id, body, share.left_out_count],
    (api) => api.POST('/v1/federation/inbox/{id}/preview', { params: { path: { id } }, body }),
    isTrimmed,
  );
  const preview = isTrimmed ? trial.data : undefined;
  return {
    twins,
    sameSubject: (pending && similar ? similar.same_subject : []).filter((other) => !leaving.has(other.share_id)),
    goesAlong,
    setAlong: (twin: Twin, on: boolean) => setChoices((old) => ({ ...old, [`${id} ${twin.share_id}`]: on })),
    /** A twin whose ids for the items left out are not known must not be accepted whole. */
    others: along.flatMap((twin) => {
      const except = preview?.twins[twin.share_id];
      return isTrimmed && preview && !except ? [] : [{ share: twin, except }];
    }),
    /** The items that the person has ticked. */
    named,
    /** Those, what falls with them, and what a first approver has left out. */
    out: new Set(preview?.left_out ?? [...share.left_out, ...named]),
    isKnown: !isTrimmed || preview !== undefined,
    problem: isTrimmed ? trial.error : null,
  };
}
