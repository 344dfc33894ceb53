import { useCallback, useState } from 'react';

export interface Sight {
  /** The items whose rows have been on screen. */
  seen: ReadonlySet<string>;
  /** Those that have had a row at all, and so were not folded away. */
  drawn: ReadonlySet<string>;
}

const NONE: ReadonlySet<string> = new Set();

function adding(rows: Element[]) {
  const ids = rows.flatMap((row) => row.getAttribute('data-item') ?? []);
  return (old: ReadonlySet<string>) => (ids.every((id) => old.has(id)) ? old : new Set([...old, ...ids]));
}

/** What the person has been shown of a share. Give `watch` as the ref of what holds its items. */
export function useSeen() {
  const [seen, setSeen] = useState(NONE);
  const [drawn, setDrawn] = useState(NONE);
  const watch = useCallback((frame: HTMLElement | null) => {
    if (!frame) return;
    const sight = new IntersectionObserver((entries) => {
      setSeen(adding(entries.filter((entry) => entry.isIntersecting).map(({ target }) => target)));
    });
    const watchRows = () => {
      const rows = [...frame.querySelectorAll('[data-item]')];
      rows.forEach((row) => sight.observe(row));
      setDrawn(adding(rows));
    };
    const changes = new MutationObserver(watchRows);
    changes.observe(frame, { childList: true, subtree: true });
    watchRows();
    return () => {
      sight.disconnect();
      changes.disconnect();
    };
  }, []);
  return { seen, drawn, watch };
}
