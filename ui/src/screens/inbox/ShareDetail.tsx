import { Eraser, ShieldCheck, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { InboxShare, Rule } from '@/api/types';
import { CaptainOnly, useNavigation, useShip } from '@/app/context';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id, RawJson } from '@/components/Copy';
import { Opener } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Detail, Section } from '@/components/Layout';
import { Loaded, Problem } from '@/components/States';
import { toast } from '@/components/Toasts';
import { useKeys } from '@/lib/hooks';
import { dotted, optional } from '@/lib/text';
import { moment } from '@/lib/time';
import { EraseDialog, RecallDialog } from '@/screens/knowledge/Withdraw';
import { Story } from '@/screens/receipts/Story';
import { Checks } from './Checks';
import { decide, type Verdict } from './decide';
import { Held } from './Held';
import { FIRST_ITEMS, Reasoning } from './Reasoning';
import { Trace } from './Trace';
import { contents, senderAddress } from './wording';

export function ShareDetail({ id, following }: { id: string; following: string | undefined }) {
  const { decides, captain } = useShip();
  const params = { path: { id } };
  const [limit, setLimit] = useState<number | undefined>(FIRST_ITEMS);
  const query = useGet('/v1/federation/inbox/{id}', { ...params, query: { limit } });
  const recheck = useAction((api) => ok(api.POST('/v1/federation/inbox/{id}/verify', { params })), {
    toastErrors: true,
    onDone: ({ valid }) =>
      valid ? toast('Checked again: the share verifies') : toast('Checked again: the share does not verify', 'bad'),
  });

  return (
    <Loaded from={query}>
      {(share) => {
        const pending = share.status === 'pending';
        return (
          <Detail
            title={`${contents(share.payload_summary)} from ${share.sender_name} on ${share.peer_name}`}
            lead={dotted(
              `To ${share.recipient_id}`,
              `${share.workspace} / ${share.scope}`,
              `received ${moment(share.received_at)}`,
            )}
            actions={
              <>
                {!pending && <Status value={share.status} />}
                <Id value={id} />
                <RawJson title="Share" value={share} />
              </>
            }
            footer={
              pending
                ? decides && <DecisionBar share={share} following={following} />
                : captain && <Afterwards share={share} />
            }
          >
            <Section title="What it says">
              <Reasoning items={share.items} total={share.item_count} onAll={() => setLimit(undefined)} claimed />
            </Section>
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
              <Trace trace={share.trace} />
            </Section>
            {pending && <Held shareId={id} />}
            {(!pending || share.receipts.length > 1) && (
              <Section title="Its story">
                <Story share={share} />
              </Section>
            )}
          </Detail>
        );
      }}
    </Loaded>
  );
}

function Afterwards({ share }: { share: InboxShare }) {
  const { share_id, preview } = share;
  return (
    <>
      <Opener icon={Eraser} dialog={(close) => <EraseDialog of="share" id={share_id} text={preview} onClose={close} />}>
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
  return {
    match: { peer_pattern: senderAddress(share), scopes: [share.scope] },
    action: 'accept',
    min_confidence: confidences.length ? Math.min(...confidences) : undefined,
  };
}

function DecisionBar({ share, following }: { share: InboxShare; following: string | undefined }) {
  const { go, move } = useNavigation();
  const approved = share.approved_by.includes(useShip().ship.caller.name);
  const [reason, setReason] = useState('');
  const action = useAction(async (api, verdict: Verdict) => {
    const { status } = await decide(api, share.share_id, verdict, optional(reason));
    toast(
      status === 'pending'
        ? 'Your approval is recorded. The share needs a second one.'
        : `Share from ${senderAddress(share)} ${status}`,
    );
    if (status !== 'pending') move({ id: following ?? share.share_id });
  });
  const run = (verdict: Verdict) => () => {
    if (!action.isPending && !(verdict === 'accept' && approved)) action.mutate(verdict);
  };
  const busy = (verdict: Verdict) => action.isPending && action.variables === verdict;
  useKeys({ a: run('accept'), r: run('reject') });

  return (
    <>
      <Problem error={action.error} />
      <div className="reason">
        <Input
          bare
          label="Reason"
          placeholder="Reason (the sender will see it)"
          value={reason}
          onChange={setReason}
          onKeyDown={(event) => ['Enter', 'Escape'].includes(event.key) && event.currentTarget.blur()}
        />
      </div>
      <CaptainOnly>
        <Button onClick={() => go({ screen: 'policies', dialog: 'new', rule: ruleFor(share) })}>
          Make this a rule
        </Button>
      </CaptainOnly>
      <Button shortcut="R" busy={busy('reject')} onClick={run('reject')}>
        Reject
      </Button>
      <Button
        look="primary"
        shortcut="A"
        blocked={approved && 'You have approved it. The second approval must come from someone else.'}
        busy={busy('accept')}
        onClick={run('accept')}
      >
        Accept
      </Button>
    </>
  );
}
