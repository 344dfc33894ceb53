import { ArrowLeftRight, CalendarClock, Check, CircleHelp, FileUp, PenLine, Route, Send } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Item, ItemRecord } from '@/api/types';
import { Id, RawJson } from '@/components/Copy';
import { Opener } from '@/components/Dialog';
import { Detail, Facts, Link, Section, Step } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { readable, record } from '@/components/readable';
import { Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { dotted, sentence, shorten } from '@/lib/text';
import { claimedDate, moment } from '@/lib/time';
import { Confidence } from '@/parts/items/Confidence';
import { ItemState } from '@/parts/withdrawals/Marks';
import { OldAndNew } from '@/parts/withdrawals/OldAndNew';
import { whenAndWhy, withdrawalSentence } from '@/parts/withdrawals/wording';
import { Attachments } from './Attachments';
import { canRetract, ItemActions } from './ItemActions';
import { ItemLine } from './ItemLine';
import { ItemWithdrawals, useWithdrawalsOf } from './ItemWithdrawals';
import { TrailDialog } from './trail/TrailDialog';

export function ItemDetail({ id }: { id: string }) {
  return <Loaded from={useGet('/v1/items/{id}', { path: { id } })}>{(item) => <Shown item={item} />}</Loaded>;
}

function Shown({ item }: { item: ItemRecord }) {
  const { captain } = useShip();
  const withdrawals = useWithdrawalsOf(item);
  const retractable = canRetract(item, withdrawals);
  return (
    <Detail
      title={`${sentence(item.kind)} of ${item.agent}`}
      lead={dotted(`${item.workspace} / ${item.scope}`, item.type, moment(item.created_at))}
      actions={
        <>
          <ItemState item={item} />
          <Id value={item.id} />
          <Opener compact icon={Route} dialog={(close) => <TrailDialog item={item} onClose={close} />}>
            Trail
          </Opener>
          <RawJson title={sentence(item.kind)} value={item} />
        </>
      }
      footer={
        captain && (item.status !== 'erased' || retractable) && <ItemActions item={item} retractable={retractable} />
      }
    >
      <Section title="What it says">
        <Content item={item} />
      </Section>
      {withdrawals && withdrawals.length > 0 && <ItemWithdrawals withdrawals={withdrawals} />}
      {item.replacement && (
        <Section title="Its correction">
          <OldAndNew old={item} corrected={item.replacement} shown={item.id} />
        </Section>
      )}
      {item.replaced.length > 0 && (
        <Section title="What it corrects">
          <div className="stack tight">
            {item.replaced.map((old) => (
              <OldAndNew key={old.id} old={old} corrected={item} shown={item.id} />
            ))}
          </div>
        </Section>
      )}
      {item.attachments.length > 0 && <Attachments files={item.attachments} />}
      {item.support.length > 0 && (
        <Section title="What it rests on">
          <ul className="card rows">
            {item.support.map((support) => (
              <ItemLine
                key={support.id}
                item={support}
                note={
                  support.withdrawal
                    ? dotted(withdrawalSentence(support.withdrawal), whenAndWhy(support.withdrawal))
                    : dotted(sentence(support.kind), moment(support.created_at))
                }
              />
            ))}
          </ul>
        </Section>
      )}
      {item.team_readers.length > 0 && (
        <Section title="Who reads it">
          <Facts of={{ [`The team of ${item.workspace}`]: [item.agent, ...item.team_readers].join(', ') }} />
        </Section>
      )}
      <Section title="Where it came from">
        <OriginTrail item={item} />
      </Section>
      <Section title="In the log">
        <Facts
          of={{
            Entry:
              item.proof && `${(item.proof.index + 1).toLocaleString('en')} of ${item.proof.size.toLocaleString('en')}`,
            'Content hash': <Id value={item.hash} />,
          }}
        />
      </Section>
    </Detail>
  );
}

function Content({ item }: { item: Item }) {
  if (item.status === 'erased') return <Notice>Its text was erased. Only its hash is left.</Notice>;
  if (item.kind === 'event') {
    const members = Object.entries(record(item.data));
    const data = members.length
      ? Object.fromEntries(members.map(([name, value]) => [name, readable(value)]))
      : { Data: readable(item.data) };
    return <Facts of={{ 'Event type': item.type, ...data }} />;
  }
  return (
    <div className="card padded row top">
      <strong className="grow prose">
        <Plain>{item.conclusion}</Plain>
      </strong>
      <Confidence value={item.confidence} claimed={Boolean(item.foreign_origin)} />
    </div>
  );
}

function OriginTrail({ item }: { item: ItemRecord }) {
  const { go } = useNavigation();
  const origin = item.foreign_origin;
  const isImported = origin?.share_id === 'import';
  return (
    <ol className="steps card padded">
      {item.original_date && (
        <Step
          icon={CalendarClock}
          title={`Said to date from ${claimedDate(item.original_date)}`}
          note="The claim of the file that it was imported from. Nothing proves it."
        />
      )}
      {origin ? (
        <>
          {origin.claimed_earlier.map((hop, order) => (
            <Step
              key={order}
              icon={CircleHelp}
              title={`Said to come from ${hop.source_agent} on ${shorten(hop.source_ship)}`}
              note={`The ${isImported ? 'file' : 'sender'}’s claim. We could not check it.`}
            />
          ))}
          {isImported ? (
            <Step icon={FileUp} title={`Imported from a file for ${item.agent}`} note={moment(origin.received_at)} />
          ) : (
            <>
              <Step
                icon={Send}
                title={`Sent by ${origin.source_agent} on ${origin.source_ship_name}`}
                note={
                  <>
                    Signed by that ship, where it is <Id value={origin.original_id} />
                    {origin.onward && ' · may be passed on'}
                  </>
                }
              />
              <Step icon={Check} tone="good" title={`Accepted for ${item.agent}`} note={moment(origin.received_at)}>
                {!item.brought_from && (
                  <Link onClick={() => go({ screen: 'inbox', tab: 'accepted', id: origin.share_id })}>
                    Open the share
                  </Link>
                )}
              </Step>
            </>
          )}
        </>
      ) : item.received_from ? (
        <Step icon={Send} title={`Sent from ${item.received_from}`} note="The rest of its trail went with its text." />
      ) : (
        <Step
          icon={PenLine}
          title={`Recorded ${item.brought_from ? 'on another' : 'on this'} ship by ${item.agent}`}
          note={(item.status !== 'erased' || !item.brought_from) && moment(item.created_at)}
        />
      )}
      {item.brought_from && <Step icon={ArrowLeftRight} title={`Came with ${item.agent} from ${item.brought_from}`} />}
    </ol>
  );
}
