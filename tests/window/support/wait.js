import { setTimeout as pause } from 'node:timers/promises';

const PATIENCE_MS = Number(process.env.QUARTERDECK_PATIENCE_MS ?? 60_000);

/** Polls until `look` returns something truthy, and returns that. It must only look: an error counts as "not yet". */
export async function until(what, look) {
  const deadline = Date.now() + PATIENCE_MS;
  let cause;
  while (Date.now() < deadline) {
    try {
      const found = await look();
      if (found) return found;
    } catch (error) {
      if (error.name === 'NoSuchSessionError') throw error;
      cause = error;
    }
    await pause(50);
  }
  throw new Error(`Gave up waiting for ${what}`, { cause });
}
