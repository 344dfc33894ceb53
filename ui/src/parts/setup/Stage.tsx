import type { ReactNode } from 'react';
import logo from '../../../../icons/quarterdeck.svg';
import './stage.css';

/** The frame of the screens that come before a ship. */
export function Stage({ aside, children }: { aside: ReactNode; children: ReactNode }) {
  return (
    <div className="stage">
      <aside className="stack">
        <div className="row brand">
          <img src={logo} alt="" /> Quarterdeck
        </div>
        <div className="stack">{aside}</div>
      </aside>
      <main>{children}</main>
    </div>
  );
}
