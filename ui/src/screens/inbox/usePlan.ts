import { useGet, useRead } from '@/api/hooks';
import type { InboxShare, Reply } from '@/api/types';
import { useKept } from '@/components/useKept';
import { useOutline } from './outline';
import { useTicks } from './ticks';

export type Twin = Reply<'/v1/federation/inbox/{id}/similar'>['twins'][number];
export type Plan = ReturnType<typeof usePlan>;

const NO_CHOICES: Record<string, boolean> = {};

/** What a decision on this share would do: which of its items stay out, and which twins are decided with it. */
export function usePlan(share: InboxShare, leaving: Set<string>) {
  const id = share.share_id;
  const pending = share.status === 'pending';
  const alike = useGet('/v1/federation/inbox/{id}/similar', { path: { id } }, { enabled: pending });
  const similar = alike.data;
  const [choices, setChoices] = useKept('twins decided together', NO_CHOICES);
  const twins = (pending && similar ? similar.twins : []).filter((twin) => !leaving.has(twin.share_id));
  const goesAlong = (twin: Twin) => choices[`${id} ${twin.share_id}`] ?? twin.differs.length === 0;
  const along = twins.filter(goesAlong);

  const outline = useOutline(share);
  const ticks = useTicks(
    share,
    similar?.twins.map((twin) => twin.share_id),
  );
  const named = ticks.ticked ?? [];
  const body = { except: named, twins: along.map((twin) => twin.share_id) };
  // What a first approver left out of this share stays out of its twins too.
  const isTrimmed = named.length > 0 || (share.left_out_count > 0 && along.length > 0);
  const trial = useRead(
    ['part', id, body, share.left_out_count],
    (api) => api.POST('/v1/federation/inbox/{id}/preview', { params: { path: { id } }, body }),
    isTrimmed,
  );
  const preview = isTrimmed ? trial.data : undefined;
  const out = new Set(preview?.left_out ?? [...share.left_out, ...named]);
  const rest = outline.items?.filter((item) => !out.has(item.id)) ?? [];
  const taken = rest.filter((item) => !item.withheld);
  const isLoaded = ticks.ticked !== undefined && outline.items !== undefined;
  return {
    twins,
    sameSubject: (pending && similar ? similar.same_subject : []).filter((other) => !leaving.has(other.share_id)),
    goesAlong,
    setAlong: (twin: Twin, on: boolean) => setChoices((old) => ({ ...old, [`${id} ${twin.share_id}`]: on })),
    /** A twin whose ids for the items left out are not known must not be accepted whole. */
    others: along.filter((twin) => !preview || twin.share_id in preview.twins),
    except: { ...preview?.twins, [id]: named },
    /** The items that the person has ticked. */
    named,
    /** Absent until the ticks made in its twins are known, which a new tick would else replace. */
    setNamed: ticks.ticked && ticks.setTicked,
    /** Those, what falls with them, and what a first approver has left out. */
    out,
    /** The items that accepting takes, loaded or not. */
    taken: taken.map((item) => item.id),
    /** Those of them that have a finding. */
    flagged: taken.filter((item) => item.isFlagged).map((item) => item.id),
    /** How many more have no text to take. */
    withheld: rest.length - taken.length,
    /** Whether the counts above cover the whole share. */
    isLoaded,
    isKnown: isLoaded && (!isTrimmed || preview !== undefined),
    problem: isLoaded ? (isTrimmed ? trial.error : null) : (ticks.error ?? outline.error ?? alike.error),
  };
}
