// The shell's commands. Nothing else in the UI knows that it runs in Tauri.
import { Channel, invoke } from '@tauri-apps/api/core';
import { ApiError } from './errors';

async function command<T>(name: string, args?: Record<string, unknown>): Promise<T> {
  try {
    return await invoke<T>(name, args);
  } catch (failure) {
    throw ApiError.from(failure);
  }
}

/** How a successful reply is delivered, when not as one text. */
export interface Delivery {
  stream?: true;
  saveAs?: string;
}

/** A `fetch` for one ship, carried by the shell's one API command. */
export function shellFetch(ship: string | undefined, delivery: Delivery = {}) {
  return async (request: Request): Promise<Response> => {
    const { pathname, search } = new URL(request.url);
    const stream = delivery.stream && openStream(request.signal);
    const call = {
      ship: pathname.startsWith('/console/') ? undefined : ship,
      method: request.method,
      path: pathname + search,
      body: (await request.text()) || undefined,
      channel: stream?.channel,
      save_as: delivery.saveAs,
    };
    const { status, body } = await command<{ status: number; body: string }>('api', { call });
    if (request.signal.aborted) stream?.hangUp();
    return new Response(stream && status < 300 ? stream.body : body || null, { status });
  };
}

function openStream(signal: AbortSignal) {
  const channel = new Channel<number[] | null>();
  const hangUp = () => void command('hang_up', { channel: channel.id });
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      const end = () => {
        signal.removeEventListener('abort', end);
        channel.onmessage = () => undefined;
        controller.close();
        hangUp();
      };
      signal.addEventListener('abort', end);
      channel.onmessage = (chunk) => (chunk ? controller.enqueue(Uint8Array.from(chunk)) : end());
    },
  });
  return { channel, body, hangUp };
}

/** Resolves to the file's path, or to null when the user cancels. */
export const saveText = (name: string, text: string) => command<string | null>('save_text', { name, text });

export const pickPath = (title: string, folder = false) => command<string | null>('pick_path', { title, folder });

/** Resolves to a folder's notes as the body of an import, or to null when the user cancels. */
export const pickNotes = () => command<{ name: string; text: string } | null>('pick_notes');

export const notify = (title: string, body: string) => command<null>('notify', { title, body });

export const requestClose = () => command<null>('request_close');

/** Resolves to what `keepUnsent` last wrote. After `onQuit`, the shell waits a while for `quitNow`. */
export const resumeUnsent = (onQuit: () => void) =>
  command<string | null>('resume_unsent', { warning: new Channel(onQuit) });

export const keepUnsent = (text: string) => command<null>('keep_unsent', { text });

export const quitNow = () => command<null>('quit_now');
