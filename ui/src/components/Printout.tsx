import type { ReactNode } from 'react';
import { createPortal } from 'react-dom';

/** What `window.print()` prints in place of the screen. */
export function Printout({ children }: { children: ReactNode }) {
  return createPortal(<div className="printout">{children}</div>, document.body);
}
