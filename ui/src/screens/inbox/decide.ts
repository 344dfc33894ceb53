import { ok, type Api } from '@/api/client';

export type Verdict = 'accept' | 'reject';

export function decide(api: Api, id: string, verdict: Verdict, reason: string | undefined) {
  return ok(api.POST(`/v1/federation/inbox/{id}/${verdict}`, { params: { path: { id } }, body: { reason } }));
}
