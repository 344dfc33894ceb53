import type { ReactNode } from 'react';
import { Button } from '@/components/Button';
import { Faults } from '@/components/Faults';
import { Plain } from '@/components/Plain';
import { Problem } from '@/components/States';
import { Submit } from '@/components/Submit';

export interface Turn {
  onNext: () => void;
  onBack?: () => void;
}

interface Props extends Turn {
  title: string;
  lead: string;
  next?: string;
  back?: string;
  blocked?: string | false;
  busy?: boolean;
  error?: Error | null;
  /** A further button, left of the one that goes on. */
  extra?: ReactNode;
  children: ReactNode;
}

/** One step of commissioning, connecting or restoring. */
export function WizardStep({
  title,
  lead,
  next = 'Continue',
  back = 'Back',
  onNext,
  onBack,
  blocked,
  busy,
  error,
  extra,
  children,
}: Props) {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onNext();
      }}
    >
      <div>
        <h1>
          <Plain>{title}</Plain>
        </h1>
        <p className="muted">{lead}</p>
      </div>
      <Faults error={error ?? null}>
        {children}
        <Problem error={error ?? null} />
      </Faults>
      <div className="row">
        {onBack && (
          <Button blocked={busy && 'The ship is at work'} onClick={onBack}>
            {back}
          </Button>
        )}
        <span className="grow" />
        {extra}
        <Submit blocked={blocked} busy={busy}>
          {next}
        </Submit>
      </div>
    </form>
  );
}
