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
  return !isKnown && 'Finding what falls with the items left out';
}

interface Props {
  share: InboxShare;
  /** Our decision on it is held or being sent. */
  leaving: boolean;
  deciding: Deciding;
  plan: Plan;
  /** The items that have been on screen. */
  seen: ReadonlySet<string>;
}

/** It stays when someone else decides the share, so that nothing typed is lost and no other button takes its place. */
export function DecideOne({ share, leaving, deciding, plan, seen }: Props) {
  const { go } = useNavigation();
  const { caller } = useShip().ship;
  const approved = share.approvals_needed > 1 && share.approved_by.includes(caller.name);
  const ruling = share.status === 'pending' ? undefined : share.receipts.at(-1);
  // Only a policy that names a team's workspace accepts for the team.
  const workspace = deciding.readersOf(share).length > 1 ? share.workspace : undefined;
  const closed = ruling ? 'It is already decided' : leaving && 'Your decision is on its way';
  const second = approved && 'You have approved it. The second approval must come from someone else.';

  const { out, others } = plan;
  const large = isLarge(share.item_count);
  const taken = share.item_count - out.size;
  const unread = taken - [...seen].filter((id) => !out.has(id)).length;
  const summary = dotted(
    share.item_count > 1 && `Accepting takes ${taken.toLocaleString('en')} of ${count(share.item_count, 'item')}`,
    out.size > 0 && `${out.size.toLocaleString('en')} left out`,
    large && (unread > 0 ? `${unread.toLocaleString('en')} unread` : 'all have been on screen'),
    others.length > 0 &&
      `also decides ${count(others.length, 'more share that says', 'more shares that say')} the same`,
  );
  const caution = {
    title: `Accept ${count(taken, 'item')}, ${unread.toLocaleString('en')} of them unread?`,
    lead: 'Those have not been on your screen. Agents can read all that you accept, until you recall it.',
    body: (
      <>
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
      {!ruling && summary && <p className="small plan">{plan.problem ? whyNot(plan) : summary}</p>}
      <DecisionBar
        {...deciding}
        onDecide={(verdict) => deciding.onDecide(verdict, others)}
        many={others.length ? others.length + 1 : undefined}
        caution={large && unread > 0 ? caution : undefined}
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
