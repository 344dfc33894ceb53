import { ApiError } from '@/api/errors';
import type { InboxShare, Rule } from '@/api/types';
import { Button } from '@/components/Button';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { count, dotted } from '@/lib/text';
import { isLarge } from '@/parts/items/Reasoning';
import { decisionSentence, senderAddress } from '@/parts/shares/wording';
import { DecisionBar, type Deciding } from './DecisionBar';
import { Falling } from './StayingOut';
import type { Plan } from './usePlan';
import type { Sight } from './useSeen';

/** An accept rule as narrow as this share: its sender, its scope and its least confidence. */
function ruleFor(share: InboxShare): Rule {
  const confidences = share.items.flatMap((item) => (item.chosen ? (item.confidence ?? []) : []));
  const isLacking = share.items.some((item) => item.conclusion && typeof item.confidence !== 'number');
  return {
    match: { peer_pattern: senderAddress(share), scopes: [share.scope] },
    action: 'accept',
    min_confidence: confidences.length && !isLacking ? Math.min(...confidences) : undefined,
  };
}

const NOTHING_LEFT = 'Nothing would be left to accept. Untick an item, or reject the share.';

function whyNot({ problem, isKnown }: Plan): string | false {
  if (problem) return problem instanceof ApiError && problem.code === 'nothing_left' ? NOTHING_LEFT : problem.message;
  return !isKnown && 'Finding what accepting would take';
}

interface Props {
  share: InboxShare;
  /** Our decision on it is held or being sent. */
  leaving: boolean;
  deciding: Deciding;
  plan: Plan;
  sight: Sight;
}

/** It stays when someone else decides the share, so that nothing typed is lost and no other button takes its place. */
export function DecideOne({ share, leaving, deciding, plan, sight }: Props) {
  const { go } = useNavigation();
  const { caller } = useShip().ship;
  const approved = share.approvals_needed > 1 && share.approved_by.includes(caller.name);
  const ruling = share.status === 'pending' ? undefined : share.receipts.at(-1);
  // Only a policy that names a team's workspace accepts for the team.
  const workspace = deciding.readersOf(share).length > 1 ? share.workspace : undefined;
  const closed = ruling ? 'It is already decided' : leaving && 'Your decision is on its way';
  const second = approved && 'You have approved it. The second approval must come from someone else.';

  const { out, others, except, withheld } = plan;
  const large = isLarge(share.item_count);
  const taken = plan.taken.length;
  // A small share is read at a glance, but for what is folded away.
  const read = large ? sight.seen : sight.drawn;
  const unread = plan.taken.filter((id) => !read.has(id)).length;
  const flagged = plan.flagged.length > 0 && `${count(plan.flagged.length, 'flagged item')} would come in`;
  const summary = dotted(
    share.item_count > 1 && `Accepting takes ${taken.toLocaleString('en')} of ${count(share.item_count, 'item')}`,
    out.size > 0 && `${out.size.toLocaleString('en')} left out`,
    withheld > 0 && `${withheld.toLocaleString('en')} erased or withheld`,
    unread > 0 ? `${unread.toLocaleString('en')} unread` : large && 'all have been on screen',
    others.length > 0 &&
      `also decides ${count(others.length, 'more share that says', 'more shares that say')} the same`,
  );
  const foot = plan.problem || !plan.isLoaded ? whyNot(plan) : dotted(summary, flagged);
  const caution = {
    title: `Accept ${count(taken, 'item')}, ${unread.toLocaleString('en')} of them unread?`,
    lead: 'Those have not been on your screen. Agents can read all that you accept, until you recall it.',
    body: (
      <>
        {flagged && <Notice tone="warn">{flagged}.</Notice>}
        <p>{summary}</p>
        <Falling share={share} plan={plan} />
      </>
    ),
  };

  return (
    <>
      {ruling && (
        <Notice tone="warn" title={decisionSentence(ruling)}>
          <span role="status">This share no longer waits for you.</span>
        </Notice>
      )}
      {!ruling && foot && <p className="small plan">{foot}</p>}
      <DecisionBar
        {...deciding}
        onDecide={(verdict) => deciding.onDecide(verdict, { twins: others, except })}
        many={others.length ? others.length + 1 : undefined}
        caution={unread > 0 ? caution : undefined}
        blocked={{ accept: closed || (share.cannot_accept ?? (second || whyNot(plan))), reject: closed }}
      >
        <CaptainOnly>
          <Button onClick={() => go({ screen: 'policies', dialog: 'new', rule: ruleFor(share), workspace })}>
            Make this a rule
          </Button>
        </CaptainOnly>
      </DecisionBar>
    </>
  );
}
