import { useState, type ReactNode } from 'react';
import type { InboxRow } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { useKeys } from '@/lib/hooks';
import type { Verdict } from './decide';

/** What a decision covers besides the pane's shares as they are listed. */
export interface Extent {
  /** The twins that are decided with the pane's share. */
  twins?: InboxRow[];
  /** The items left out of each share, by its id and in its own ids. */
  except?: Record<string, string[]>;
}

/** What the inbox hands to the pane that decides. */
export interface Deciding {
  reason: string;
  onReason: (reason: string) => void;
  onDecide: (verdict: Verdict, extent?: Extent) => void;
  /** The last decision was made a moment ago, so nobody has read what came after it. */
  resting: boolean;
  /** Whom the person means to read a share. */
  readersOf: (share: InboxRow) => string[];
  /** Keeps the pane's shares from their recipients' teams, or lets those read them. */
  onAlone: (alone: boolean) => void;
}

interface Props extends Deciding {
  /** The number of shares, for a batch. */
  many?: number;
  blocked?: Partial<Record<Verdict, string | false>>;
  /** What the person must be told before they accept. */
  caution?: { title: string; lead: string; body?: ReactNode };
  /** Further buttons. */
  children?: ReactNode;
}

/** The reason, Reject and Accept, with their keys. */
export function DecisionBar({ reason, onReason, onDecide, resting, many, blocked = {}, caution, children }: Props) {
  // The question stays as it was asked, whatever changes behind it.
  const [asked, setAsked] = useState<Props['caution']>();
  const act = (verdict: Verdict) => (verdict === 'accept' && caution ? setAsked(caution) : onDecide(verdict));
  function control(verdict: Verdict) {
    const idle = resting || Boolean(blocked[verdict]);
    return { blocked: blocked[verdict], 'aria-disabled': idle, onClick: idle ? undefined : () => act(verdict) };
  }
  const [accept, reject] = [control('accept'), control('reject')];
  useKeys({ a: accept.onClick, r: reject.onClick });

  return (
    <>
      <div className="reason">
        <Input
          bare
          label="Reason"
          placeholder={`Reason (${many ? 'every' : 'the'} sender will see it)`}
          value={reason}
          onChange={onReason}
          onKeyDown={(event) => event.key === 'Escape' && event.currentTarget.blur()}
        />
      </div>
      {children}
      <Button shortcut="R" {...reject}>
        Reject {many?.toLocaleString('en')}
      </Button>
      <Button look="primary" shortcut="A" {...accept}>
        Accept {many?.toLocaleString('en')}
      </Button>
      {asked && (
        <Dialog
          title={asked.title}
          lead={asked.lead}
          onClose={() => setAsked(undefined)}
          footer={
            <>
              <Button onClick={() => setAsked(undefined)}>Keep reading</Button>
              <Button
                look="primary"
                blocked={blocked.accept}
                onClick={() => {
                  setAsked(undefined);
                  onDecide('accept');
                }}
              >
                Accept unread
              </Button>
            </>
          }
        >
          {asked.body}
        </Dialog>
      )}
    </>
  );
}
