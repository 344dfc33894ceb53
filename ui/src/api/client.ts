import { createParser } from 'eventsource-parser';
import { ApiError } from './errors';
import { shellFetch, type Delivery } from './shell';
import type { Paths } from './types';
import createClient from 'openapi-fetch';

export type Api = ReturnType<typeof connect>;

/** A typed client for one ship. Without a ship it reaches only the console's own routes. */
export function connect(ship?: string, delivery?: Delivery) {
  // The address only makes paths into URLs: no request leaves through the web view.
  return createClient<Paths>({ baseUrl: 'http://localhost', fetch: shellFetch(ship, delivery) });
}

export const consoleApi = connect();

export interface Outcome<T> {
  data?: T;
  error?: unknown;
  response: Response;
}

/** The reply of a call, or its error thrown. */
export async function ok<T>(call: Promise<Outcome<T>>): Promise<T> {
  const { data, error, response } = await call;
  if (!response.ok) throw ApiError.from(error ?? `The ship answered ${response.status} and gave no reason.`);
  return data as T;
}

/** Hands each server-sent event's JSON to `onEvent`, until the stream ends. */
export async function readEvents(body: ReadableStream<BufferSource> | null, onEvent: (data: unknown) => void) {
  if (!body) return;
  const parser = createParser({ onEvent: (event) => onEvent(JSON.parse(event.data)) });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) parser.feed(chunk.value);
}
