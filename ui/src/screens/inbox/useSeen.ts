import { useCallback, useState } from 'react';

/** The items whose rows have been on screen. Give `watch` as the ref of what holds them. */
export function useSeen() {
  const [seen, setSeen] = useState<ReadonlySet<string>>(new Set());
  const watch = useCallback((frame: HTMLElement | null) => {
    if (!frame) return;
    const sight = new IntersectionObserver((entries) => {
      const rows = entries.filter((entry) => entry.isIntersecting);
      const ids = rows.flatMap(({ target }) => target.getAttribute('data-item') ?? []);
      setSeen((old) => (ids.every((id) => old.has(id)) ? old : new Set([...old, ...ids])));
    });
    const watchRows = () => frame.querySelectorAll('[data-item]').forEach((row) => sight.observe(row));
    const changes = new MutationObserver(watchRows);
    changes.observe(frame, { childList: true, subtree: true });
    watchRows();
    return () => {
      sight.disconnect();
      changes.disconnect();
    };
  }, []);
  return { seen, watch };
}
