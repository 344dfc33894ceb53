import clsx from 'clsx';
import { CircleAlert, CircleCheck, Info, LoaderCircle, Search, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Loadable } from '@/api/hooks';
import type { Tone } from './Badge';
import { Button } from './Button';
import { useIsAtField } from './Faults';
import { Plain } from './Plain';

const NOTICE_ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, accent: Info };

interface NoticeProps {
  tone?: Tone;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone, title, action, children }: NoticeProps) {
  const Icon = NOTICE_ICONS[tone ?? 'accent'];
  return (
    <div className={clsx('notice', tone)} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div className="grow">
        {title && (
          <p>
            <strong>
              <Plain>{title}</Plain>
            </strong>
          </p>
        )}
        {typeof children === 'string' ? <Plain>{children}</Plain> : children}
      </div>
      {action}
    </div>
  );
}

export function Problem({ error }: { error: Error | null }) {
  const isAtField = useIsAtField(error);
  return error && !isAtField && <Notice tone="bad">{error.message}</Notice>;
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  text?: string;
  /** The next step. */
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, text, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {text && (
        <p>
          <Plain>{text}</Plain>
        </p>
      )}
      {children && <div className="row wrap">{children}</div>}
    </div>
  );
}

export function NoMatch({ noun, onClear }: { noun: string; onClear: () => void }) {
  return (
    <Empty icon={Search} title={`No ${noun} matches`}>
      <Button onClick={onClear}>Clear the search</Button>
    </Empty>
  );
}

export function Loading({ text = 'Loading…' }: { text?: string }) {
  return (
    <div className="empty" role="status" aria-busy>
      <span className="row muted">
        <LoaderCircle className="spin" /> {text}
      </span>
    </div>
  );
}

/** Shows data once it is there, and until then that it is loading or why it failed. */
export function Loaded<T>({ from, children }: { from: Loadable<T>; children: (data: T) => ReactNode }) {
  if (from.data !== undefined) return children(from.data);
  if (!from.error) return <Loading />;
  return (
    <Empty icon={CircleAlert} title="This could not be loaded" text={from.error.message}>
      <Button onClick={() => void from.refetch()}>Try again</Button>
    </Empty>
  );
}
