import { Pause, Play, Plus, Repeat } from 'lucide-react';
import type { ReactNode } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import type { StandingShare } from '@/api/types';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { Id } from '@/components/Copy';
import { Detail, Facts, Link, Section, Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, Loaded, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly, useShip } from '@/context/ship';
import { count, dotted } from '@/lib/text';
import { moment } from '@/lib/time';
import { StandingDialog } from './StandingDialog';

const placeOf = ({ workspace, scope }: StandingShare) => `${workspace} / ${scope}`;

function State({ share: { status, why, held_shares } }: { share: StandingShare }) {
  if (status !== 'active' || !(why ?? held_shares)) return <Status value={status} />;
  return <Status value="pending" word={why ? 'Waiting' : `${held_shares} held`} />;
}

export function StandingShares({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const selection = useSelection(
    useList('/v1/federation/standing-shares', (page) => page.standing_shares),
    (share) => share.standing_share_id,
  );
  const add = (
    <CaptainOnly>
      <Button icon={Plus} onClick={() => dialog.open('standing')}>
        Feed a partner
      </Button>
    </CaptainOnly>
  );
  return (
    <Split
      title="Knowledge"
      actions={add}
      tools={tabs}
      detail={selection.selected && <Standing key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Standing shares"
        rowHeight={64}
        {...selection}
        empty={
          <Empty
            icon={Repeat}
            title="Nothing is shared by itself"
            text="A standing share sends a recipient all that is recorded in one workspace and scope."
          >
            {add}
          </Empty>
        }
      >
        {(share) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>{`To ${share.recipient_id}`}</Plain>
              </strong>
              <State share={share} />
            </div>
            <div className="small clip">
              <Plain>{dotted(placeOf(share), share.agent, count(share.item_count, 'item'))}</Plain>
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'standing' && <StandingDialog onClose={dialog.close} />}
    </Split>
  );
}

function Standing({ id }: { id: string }) {
  const { captain } = useShip();
  return (
    <Loaded from={useGet('/v1/federation/standing-shares/{id}', { path: { id } })}>
      {(share) => (
        <Detail
          title={`${placeOf(share)} to ${share.recipient_id}`}
          lead={`Made by ${share.created_by}, ${moment(share.created_at)}`}
          actions={
            <>
              <State share={share} />
              <Id value={id} />
            </>
          }
          footer={captain && share.status !== 'stopped' && <Actions share={share} />}
        >
          {share.why && <Notice tone={share.status === 'stopped' ? undefined : 'warn'}>{share.why}</Notice>}
          <Section title="What it sends">
            <Facts
              of={{
                'Recorded by':
                  share.agent ?? (share.team_only ? `The team of ${share.workspace}` : 'Any agent of this ship'),
                Since: share.from_start ? 'The start' : 'It was made',
                'Passing on': share.onward ? 'The recipient’s ship may pass the items on' : 'Not allowed',
              }}
            />
          </Section>
          <Section title="How far it has come">
            <Progress share={share} />
          </Section>
        </Detail>
      )}
    </Loaded>
  );
}

function Progress({ share }: { share: StandingShare }) {
  const { go } = useNavigation();
  const { item_count, has_backlog, skipped_count, held_shares, queued_shares, last_share_id: last } = share;
  return (
    <Facts
      of={{
        'Put in shares': dotted(count(item_count, 'item'), has_backlog && 'more are waiting'),
        'Held for a person': held_shares > 0 && (
          <Link onClick={() => go({ screen: 'inbox', tab: 'outgoing' })}>{count(held_shares, 'share')}</Link>
        ),
        'Not delivered yet': queued_shares > 0 && count(queued_shares, 'share'),
        'Left out': skipped_count > 0 && `${count(skipped_count, 'item')}. Most recently: ${share.last_skipped ?? ''}`,
        'Last share': last && <Id value={last} onOpen={() => go({ screen: 'knowledge', tab: 'outbox', id: last })} />,
      }}
    />
  );
}

function Actions({ share }: { share: StandingShare }) {
  const params = { path: { id: share.standing_share_id } };
  const turn = useAction(
    (api, verb: 'pause' | 'resume') => ok(api.POST(`/v1/federation/standing-shares/{id}/${verb}`, { params })),
    { toastErrors: true },
  );
  const isPaused = share.status === 'paused';
  return (
    <>
      <Confirm
        compact={false}
        verb="Stop"
        title="Stop this standing share?"
        effect={`Nothing more goes from ${placeOf(share)} to ${share.recipient_id}. The shares that it has made stay, and corrections still follow them.`}
        call={(api) => api.DELETE('/v1/federation/standing-shares/{id}', { params })}
      />
      <Button
        icon={isPaused ? Play : Pause}
        busy={turn.isPending}
        onClick={() => turn.mutate(isPaused ? 'resume' : 'pause')}
      >
        {isPaused ? 'Resume' : 'Pause'}
      </Button>
    </>
  );
}
