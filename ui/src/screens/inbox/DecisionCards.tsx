import { useQuery } from '@tanstack/react-query';
import { CircleAlert, CircleCheck, LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';
import { getOptions } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Meter } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { useConsole } from '@/context/console';
import { useKeys } from '@/lib/hooks';
import { count, dotted, shorten } from '@/lib/text';
import { dismiss, sendAgain, stop, undo, UNDO_MS, unsent, useDecisions, type Decision, type Target } from './decide';
import './decisions.css';

const DOING = { accept: 'Accepting', reject: 'Rejecting' };

/** How many shares of a card are looked up on their ship, when only their ids were kept. */
const LOOKED_UP = 20;

const nameOf = ({ id, preview }: Target) => preview ?? shorten(id);

/** Decisions that can be undone, are being sent or need a look. They show above every screen of every ship. */
export function DecisionCards() {
  const decisions = useDecisions();
  const newest = decisions.findLast(({ stage }) => stage === 'held');
  useKeys({ u: newest && (() => undo(newest)) });
  return (
    <section className="decisions" aria-label="Your decisions" aria-live="polite">
      <div>
        {decisions.map((decision) =>
          decision.stage === 'ended' || decision.stage === 'interrupted' ? (
            <Result key={decision.key} decision={decision} />
          ) : (
            <UnderWay key={decision.key} decision={decision} newest={decision === newest} />
          ),
        )}
      </div>
    </section>
  );
}

interface HeadProps {
  ship: Decision['ship'];
  title: string;
  note?: string;
  children: ReactNode;
}

function Head({ ship, title, note, children }: HeadProps) {
  const elsewhere = useConsole().current?.id !== ship.id;
  return (
    <div className="row">
      <div className="grow">
        <strong>
          <Plain>{dotted(title, elsewhere && `on ${ship.name}`)}</Plain>
        </strong>
        <div className="small clip">
          <Plain>{note ?? ''}</Plain>
        </div>
      </div>
      {children}
    </div>
  );
}

function UnderWay({ decision, newest }: { decision: Decision; newest: boolean }) {
  const { key, ship, stage, verdict, shares, left } = decision;
  const only = shares.length === 1 ? shares[0] : undefined;
  const tried = shares.length - left.length;
  const title = `${DOING[verdict]} ${count(shares.length, 'share')}`;
  if (stage === 'held') {
    return (
      <div className="decision held">
        <Head ship={ship} title={title} note={only ? nameOf(only) : 'Not sent yet'}>
          <Button compact shortcut={newest ? 'U' : undefined} onClick={() => undo(decision)}>
            Undo
          </Button>
        </Head>
        <span className="countdown" style={{ animationDuration: `${UNDO_MS}ms` }} />
      </div>
    );
  }
  return (
    <div className="decision" aria-live="off">
      <Head ship={ship} title={title} note={only ? nameOf(only) : `${tried.toLocaleString('en')} sent`}>
        {only ? (
          <LoaderCircle className="spin" />
        ) : (
          <Button compact busy={stage === 'stopping'} onClick={() => stop(key)}>
            Stop
          </Button>
        )}
      </Head>
      {!only && <Meter label="Deciding" share={tried / shares.length} />}
    </div>
  );
}

function outcome({ stage, verdict, shares, decided, approved, failures, left }: Decision): string {
  if (stage === 'interrupted')
    return `Your decision to ${verdict} ${count(shares.length, 'share')} was left unfinished`;
  if (shares.length === 1) return `Your decision to ${verdict} failed`;
  return dotted(
    `${count(decided, 'share')} ${verdict}ed`,
    approved > 0 && `${count(approved, 'needs', 'need')} a second approval`,
    failures.length > 0 && `${failures.length.toLocaleString('en')} failed`,
    left.length > 0 && `${left.length.toLocaleString('en')} not sent`,
  );
}

function ShareName({ ship, share, lookUp }: { ship: string; share: Target; lookUp: boolean }) {
  const { data } = useQuery({
    ...getOptions(ship, '/v1/federation/inbox/{id}', { path: { id: share.id }, query: { limit: 1 } }),
    enabled: lookUp && share.preview === undefined,
  });
  return <Plain>{data?.preview ?? nameOf(share)}</Plain>;
}

function Result({ decision }: { decision: Decision }) {
  const { key, ship, stage, failures, left } = decision;
  const interrupted = stage === 'interrupted';
  const troubled = interrupted || failures.length > 0;
  const named: (Target & { message?: string })[] = interrupted ? left : failures;
  const again = unsent(decision).length;
  return (
    <div className="decision result" role={troubled ? 'alert' : undefined}>
      <Head ship={ship} title={outcome(decision)}>
        {troubled ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
      </Head>
      {interrupted && <p className="small">The console ended before the ship had confirmed it.</p>}
      {named.length > 0 && (
        <ul tabIndex={0} aria-label="Shares that were not decided">
          {named.map((share, place) => (
            <li key={share.id}>
              <ShareName ship={ship.id} share={share} lookUp={place < LOOKED_UP} />
              <div className="small">
                <Plain>
                  {dotted(
                    `From ${share.sender}`,
                    share.except && `without ${count(share.except.length, 'item')}`,
                    share.message,
                  )}
                </Plain>
              </div>
            </li>
          ))}
        </ul>
      )}
      {again > 0 && decision.verdict === 'accept' && (
        <p className="small">Sending leaves out only what you had ticked then.</p>
      )}
      <div className="row">
        <Button compact onClick={() => dismiss(key)}>
          Dismiss
        </Button>
        {again > 0 && (
          <Button compact onClick={() => sendAgain(decision)}>
            Send {count(again, 'decision')}
          </Button>
        )}
      </div>
    </div>
  );
}
