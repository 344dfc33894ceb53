import { useQueryClient } from '@tanstack/react-query';
import { useEffect } from 'react';
import { connect, ok, readEvents } from './client';
import { refetch } from './refetch';

const RECONNECT_MS = 2000;
const SETTLE_MS = 250;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Refetches what is on screen whenever the ship changes. */
export function useLive(ship: string) {
  const queries = useQueryClient();

  useEffect(() => {
    const stop = new AbortController();
    let changes = 0;

    // One refresh at a time, so that a busy ship cannot starve the window.
    async function refresh() {
      if (changes++ > 0) return;
      for (let seen = 0; seen < changes; await pause(SETTLE_MS)) {
        seen = changes;
        // The console's list has the ship's name and state too.
        await refetch(queries, ship, undefined);
      }
      changes = 0;
    }

    async function follow() {
      const api = connect(ship, { stream: true });
      while (!stop.signal.aborted) {
        try {
          const events = await ok(api.GET('/v1/changes', { parseAs: 'stream', signal: stop.signal }));
          await readEvents(events, () => void refresh());
        } catch {
          // The screen's own queries fail the same way, and show why.
          void refresh();
        }
        await pause(RECONNECT_MS);
      }
    }

    void follow();
    return () => stop.abort();
  }, [ship, queries]);
}
