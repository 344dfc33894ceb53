import { useRef, useState } from 'react';
import { useGet } from '@/api/hooks';
import type { InboxShare, SharedItem } from '@/api/types';
import { SearchBox, toggled } from '@/components/Fields';
import { Link, Section } from '@/components/Layout';
import { Loaded, NoMatch } from '@/components/States';
import { useSettled } from '@/lib/hooks';
import { count, optional, visible } from '@/lib/text';
import { FindingList } from '@/parts/findings/FindingList';
import { headline } from '@/parts/items/headline';
import { FIRST_ITEMS, isLarge, ItemRows, Reasoning, showItem, type Marks } from '@/parts/items/Reasoning';
import type { Plan } from './usePlan';

interface Props {
  share: InboxShare;
  onAll: () => void;
  plan: Plan;
  /** Present where the person may leave items out. */
  onExcept?: (ids: string[]) => void;
}

/** What a received share says and what the scan found in it. A large one has its flagged items first, and a search. */
export function Contents({ share, onAll, plan, onExcept }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [words, setWords] = useState('');
  const q = optional(useSettled(words));
  const { items, findings } = share;
  const large = isLarge(share.item_count);
  const flagged = items.filter((item) => item.finding_kinds.length > 0);
  const canTrim = onExcept && share.item_count > 1;
  const marks: Marks = {
    claimed: true,
    stays: (id) => plan.out.has(id),
    beside: (item) => canTrim && !item.left_out && <Tick item={item} plan={plan} onExcept={onExcept} />,
  };

  return (
    <div ref={frame} className="stack">
      {findings.length > 0 && (
        <Section title="Hints from the scan" aside={<span className="small">It misses things, and can be wrong</span>}>
          <FindingList
            findings={findings}
            total={share.finding_count}
            items={items}
            onShow={large ? undefined : (id) => showItem(frame.current, id)}
          />
        </Section>
      )}
      {large && (plan.flagged.length > 0 || flagged.some((item) => !item.left_out)) && (
        <Section
          title={count(share.flagged_count, 'flagged item')}
          aside={
            canTrim &&
            plan.flagged.length > 0 && (
              <span className="small">
                <Link onClick={() => onExcept([...plan.named, ...plan.flagged])}>
                  {`Leave out ${count(plan.flagged.length, 'flagged item')}`}
                </Link>
              </span>
            )
          }
        >
          <ItemRows items={flagged} total={share.flagged_count} onAll={onAll} findings={findings} {...marks} />
        </Section>
      )}
      <Section title="What it says">
        <div className="stack tight">
          {large && (
            <SearchBox label={`Search its ${count(share.item_count, 'item')}`} value={words} onChange={setWords} />
          )}
          {q ? (
            <Matches key={q} id={share.share_id} q={q} marks={marks} onClear={() => setWords('')} />
          ) : (
            <Reasoning
              {...{ items, onAll, findings, ...marks }}
              total={share.item_count}
              chosen={share.payload_summary}
              flaggedApart={large}
            />
          )}
        </div>
      </Section>
    </div>
  );
}

function Matches({ id, q, marks, onClear }: { id: string; q: string; marks: Marks; onClear: () => void }) {
  const [limit, setLimit] = useState<number | undefined>(FIRST_ITEMS);
  const found = useGet('/v1/federation/inbox/{id}', { path: { id }, query: { q, limit } }, { keepShown: true });
  return (
    <Loaded from={found}>
      {({ items, findings, match_count }) =>
        match_count ? (
          <>
            <p className="small" role="status">
              {count(match_count, 'item matches', 'items match')}
            </p>
            <ItemRows {...{ items, findings, ...marks }} total={match_count} onAll={() => setLimit(undefined)} />
          </>
        ) : (
          <NoMatch noun="item" onClear={onClear} />
        )
      }
    </Loaded>
  );
}

function Tick({ item, plan, onExcept }: { item: SharedItem; plan: Plan; onExcept: (ids: string[]) => void }) {
  const isNamed = plan.named.includes(item.id);
  if (!isNamed && plan.out.has(item.id)) return <span className="small fixed">Falls with another</span>;
  return (
    <label className="row small fixed">
      <input
        type="checkbox"
        aria-label={`Leave out ${item.withheld ? `the withheld ${item.kind}` : visible(headline(item).slice(0, 80))}`}
        checked={isNamed}
        onChange={() => onExcept(toggled(plan.named, item.id))}
      />
      Leave out
    </label>
  );
}
