import type { ReactNode } from 'react';

interface Props {
  tabs: ReactNode;
  actions?: ReactNode;
  tools?: ReactNode;
  detail: ReactNode;
  children: ReactNode;
}

/** A timeline and its detail under a header of full width, which the histogram needs. */
export function Frame({ tabs, actions, tools, detail, children }: Props) {
  return (
    <div className="pane receipts">
      <header>
        <div className="row title">
          <h1 className="receipts-title">Receipts</h1>
          <div className="grow">{tabs}</div>
          {actions}
        </div>
        {tools}
      </header>
      <div className="split">
        <div className="pane list">{children}</div>
        <div className="pane">{detail}</div>
      </div>
    </div>
  );
}
