import { ok, type Api } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { ShipEntry } from '@/api/types';

/** Fails at the form's `words` unless they are the ship's kit. For steps that would be wasted, or worse, without it. */
export async function requireKit(api: Api, { id, state }: ShipEntry, words: string) {
  const body = { words };
  const { valid, message } = await ok(
    state === 'open'
      ? api.POST('/v1/keys/test', { body })
      : api.POST('/console/ships/{id}/kit', { params: { path: { id } }, body }),
  );
  if (!valid) throw ApiError.at('words', `: ${message}`, 'wrong_kit');
}
