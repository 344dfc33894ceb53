import type { ReactNode } from 'react';
import type { InboxRow } from '@/api/types';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { useKeys } from '@/lib/hooks';
import type { Verdict } from './decide';

/** What the inbox hands to the pane that decides. */
export interface Deciding {
  reason: string;
  onReason: (reason: string) => void;
  onDecide: (verdict: Verdict) => void;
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
  /** Further buttons. */
  children?: ReactNode;
}

/** The reason, Reject and Accept, with their keys. */
export function DecisionBar({ reason, onReason, onDecide, resting, many, blocked = {}, children }: Props) {
  function control(verdict: Verdict) {
    const idle = resting || Boolean(blocked[verdict]);
    return { blocked: blocked[verdict], 'aria-disabled': idle, onClick: idle ? undefined : () => onDecide(verdict) };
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
    </>
  );
}
