import { Eraser, ShieldCheck, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { InboxShare, Rule } from '@/api/types';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id, RawJson } from '@/components/Copy';
import { Opener } from '@/components/Dialog';
import { Detail, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { Checks } from '@/parts/audit/Checks';
import { EraseDialog } from '@/parts/items/EraseDialog';
import { FIRST_ITEMS, Reasoning } from '@/parts/items/Reasoning';
import { RecallDialog } from '@/parts/items/RecallDialog';
import { ShareHistory, withdrawalsIn } from '@/parts/shares/ShareHistory';
import { Trace } from '@/parts/shares/Trace';
import { contents, decisionSentence, previewOf, senderAddress } from '@/parts/shares/wording';
import { Corrects } from './Corrects';
import { DecisionBar, type Deciding } from './DecisionBar';
import { Held } from './Held';
import { OlderRules } from './OlderRules';
import { Readers } from './Readers';

interface Props {
  id: string;
  /** It was opened among the pending shares. */
  queued: boolean;
  /** Our decision on it is held or being sent. */
  leaving: boolean;
  deciding: (share: InboxShare) => Deciding;
}

export function ShareDetail({ id, queued, leaving, deciding }: Props) {
  const { decides, captain } = useShip();
  const params = { path: { id } };
  const [limit, setLimit] = useState<number | undefined>(FIRST_ITEMS);
  const query = useGet('/v1/federation/inbox/{id}', { ...params, query: { limit } }, { keepShown: true });
  const recheck = useAction((api) => ok(api.POST('/v1/federation/inbox/{id}/verify', { params })), {
    toastErrors: true,
    onDone: ({ valid }) =>
      valid ? toast('Checked again: the share verifies') : toast('Checked again: the share does not verify', 'bad'),
  });

  return (
    <Loaded from={query}>
      {(share) => {
        const pending = share.status === 'pending';
        const decision = deciding(share);
        return (
          <Detail
            title={`${contents(share.payload_summary)} from ${share.sender_name} on ${share.peer_name}`}
            lead={dotted(
              `To ${share.recipient_id}`,
              `${share.workspace} / ${share.scope}`,
              `received ${moment(share.received_at)}`,
              share.onward && 'may be passed on',
            )}
            actions={
              <>
                {!pending && <Status value={share.status} />}
                <Id value={id} />
                <RawJson title="Share" value={share} />
              </>
            }
            footer={
              pending || queued
                ? decides && <Decide share={share} leaving={leaving} deciding={decision} />
                : captain && <Afterwards share={share} />
            }
          >
            {share.cannot_accept && <Notice tone="bad">{share.cannot_accept}</Notice>}
            <Readers share={share} deciding={pending && decides ? decision : undefined} />
            <Section title="What it says">
              <Reasoning
                items={share.items}
                total={share.item_count}
                chosen={share.payload_summary}
                onAll={() => setLimit(undefined)}
                claimed
              />
            </Section>
            <Corrects share={share} />
            <Section
              title="What we checked"
              aside={
                <Button
                  look="quiet"
                  compact
                  icon={ShieldCheck}
                  busy={recheck.isPending}
                  onClick={() => recheck.mutate()}
                >
                  Check again
                </Button>
              }
            >
              <Checks checks={recheck.data?.checks ?? share.checks} />
            </Section>
            <Section title={pending ? 'Why it waits for you' : 'What the policies said'}>
              <div className="stack tight">
                {share.judged_by_older_rules && <OlderRules shareId={id} />}
                <Trace share={share} direction="in" />
              </div>
            </Section>
            {pending && <Held shareId={id} />}
            {(!pending || share.receipts.length > 1 || withdrawalsIn(share).length > 0) && (
              <Section title="Its story">
                <ShareHistory share={share} />
              </Section>
            )}
          </Detail>
        );
      }}
    </Loaded>
  );
}

function Afterwards({ share }: { share: InboxShare }) {
  const { share_id } = share;
  return (
    <>
      <Opener
        icon={Eraser}
        dialog={(close) => <EraseDialog of="share" id={share_id} text={previewOf(share)} onClose={close} />}
      >
        Erase…
      </Opener>
      {share.status === 'accepted' && (
        <Opener
          icon={Undo2}
          dialog={(close) => <RecallDialog what="this share" source={{ share_id }} onClose={close} />}
        >
          Recall…
        </Opener>
      )}
    </>
  );
}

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

/** It stays when someone else decides the share, so that nothing typed is lost and no other button takes its place. */
function Decide({ share, leaving, deciding }: { share: InboxShare; leaving: boolean; deciding: Deciding }) {
  const { go } = useNavigation();
  const { caller } = useShip().ship;
  const approved = share.approvals_needed > 1 && share.approved_by.includes(caller.name);
  const ruling = share.status === 'pending' ? undefined : share.receipts.at(-1);
  // Only a policy that names a team's workspace accepts for the team.
  const workspace = deciding.readersOf(share).length > 1 ? share.workspace : undefined;
  const closed = ruling ? 'It is already decided' : leaving && 'Your decision is on its way';
  const second = approved && 'You have approved it. The second approval must come from someone else.';

  return (
    <>
      {ruling && (
        <Notice tone="warn" title={decisionSentence(ruling)}>
          <span role="status">This share no longer waits for you.</span>
        </Notice>
      )}
      <DecisionBar {...deciding} blocked={{ accept: closed || (share.cannot_accept ?? second), reject: closed }}>
        <CaptainOnly>
          <Button onClick={() => go({ screen: 'policies', dialog: 'new', rule: ruleFor(share), workspace })}>
            Make this a rule
          </Button>
        </CaptainOnly>
      </DecisionBar>
    </>
  );
}
