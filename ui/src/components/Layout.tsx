import clsx from 'clsx';
import type { LucideIcon } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import type { Tone } from './Badge';
import { Plain } from './Plain';

const plain = (content: ReactNode) => (typeof content === 'string' ? <Plain>{content}</Plain> : content);

interface PaneProps {
  title: string;
  lead?: string;
  actions?: ReactNode;
  /** Tabs and filters under the title. */
  tools?: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}

export function Header({ title, lead, actions, tools, level }: Omit<PaneProps, 'children'> & { level: 1 | 2 }) {
  const Heading = level === 1 ? 'h1' : 'h2';
  return (
    <header>
      <div>
        <div className={clsx('row', !lead && 'title')}>
          <Heading className="grow">
            <Plain>{title}</Plain>
          </Heading>
          {actions}
        </div>
        {lead && (
          <p className="small">
            <Plain>{lead}</Plain>
          </p>
        )}
      </div>
      {tools}
    </header>
  );
}

function Sheet({ children, footer, ...header }: PaneProps & { level: 1 | 2 }) {
  return (
    <div className="pane">
      <Header {...header} />
      <div className="body" tabIndex={0} role="group" aria-label="Content">
        <div className="stack">{children}</div>
      </div>
      {footer && <footer>{footer}</footer>}
    </div>
  );
}

/** A screen that is one scrolling page. */
export const Page = (props: PaneProps) => <Sheet {...props} level={1} />;

/** The right half of a split screen. */
export const Detail = (props: PaneProps) => <Sheet {...props} level={2} />;

/** A screen with a list on the left and the chosen row's detail on the right. */
export function Split({ children, footer, detail, ...header }: PaneProps & { detail: ReactNode }) {
  return (
    <div className="split">
      <div className="pane list">
        <Header {...header} level={1} />
        {children}
        {footer && <footer>{footer}</footer>}
      </div>
      <div className="pane">{detail}</div>
    </div>
  );
}

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="section">
      <div className="row">
        <h2 className="section-title grow">
          <Plain>{title}</Plain>
        </h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Named values. One that is absent is left out. */
export function Facts({ of, bare }: { of: Record<string, ReactNode>; bare?: boolean }) {
  return (
    <dl className={clsx('facts', !bare && 'card padded')}>
      {Object.entries(of).map(
        ([name, value]) =>
          (value || value === 0) && (
            <Fragment key={name}>
              <dt>
                <Plain>{name}</Plain>
              </dt>
              <dd>{plain(value)}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

interface TableProps<T> {
  rows: T[];
  columns: Record<string, (row: T) => ReactNode>;
  /** Buttons at the end of a row. */
  actions?: (row: T) => ReactNode;
  rowKey?: (row: T) => string | number;
}

export function Table<T>({ rows, columns, actions, rowKey }: TableProps<T>) {
  return (
    <table className="table card">
      <thead>
        <tr>
          {Object.keys(columns).map((name) => (
            <th key={name}>{name}</th>
          ))}
          {actions && (
            <th>
              <span className="unseen">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, place) => (
          <tr key={rowKey?.(row) ?? place}>
            {Object.entries(columns).map(([name, cell]) => (
              <td key={name}>{plain(cell(row))}</td>
            ))}
            {actions && <td>{actions(row)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface LineProps {
  icon?: LucideIcon;
  tone?: Tone;
  title: ReactNode;
  note?: ReactNode;
  children?: ReactNode;
}

function LineText({ title, note }: LineProps) {
  return (
    <div className="grow">
      <div>{plain(title)}</div>
      {note && <div className="small">{plain(note)}</div>}
    </div>
  );
}

/** One row of a `card rows` list: a sentence, a note under it, and badges or buttons at its end. */
export function Line({ icon: Icon, tone, children, ...text }: LineProps) {
  return (
    <li className="row line">
      {Icon && <Icon className={tone ?? 'muted'} />}
      <LineText {...text} />
      {children}
    </li>
  );
}

/** One step of a `steps` list. */
export function Step({ icon: Icon, tone, children, ...text }: LineProps & { icon: LucideIcon }) {
  return (
    <li>
      <Icon className={tone ?? 'muted'} />
      <LineText {...text} />
      {children && <div className="fixed">{children}</div>}
    </li>
  );
}

export function Meter({ share, label }: { share: number; label?: string }) {
  const percent = Math.round(Math.min(share, 1) * 100);
  const progress = label && { role: 'progressbar', 'aria-label': label, 'aria-valuenow': percent };
  return (
    <span className={clsx('meter', { full: label })} {...progress}>
      <span style={{ width: `${percent}%` }} />
    </span>
  );
}

export function Link({ onClick, children }: { onClick: () => void; children: string }) {
  return (
    <button type="button" className="link" onClick={onClick}>
      <Plain>{children}</Plain>
    </button>
  );
}
