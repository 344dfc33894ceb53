import { useAllAgents } from '@/api/all';
import { useGet } from '@/api/hooks';
import type { RestoreReport } from '@/api/types';
import { Notice } from '@/components/States';
import { count } from '@/lib/text';
import { CameAgain, lostShares } from '@/parts/restore/CameAgain';

/** From the end of a restore's pause until the first token is given out, while no agent can read what came again. */
export function RestoreBanner() {
  const report = useGet('/v1/ship/restore').data;
  return report && lostShares(report) > 0 && <UntilFirstToken report={report} />;
}

function UntilFirstToken({ report }: { report: RestoreReport }) {
  const agents = useAllAgents().data;
  if (!agents || agents.some(({ has_token }) => has_token)) return null;
  return (
    <Notice tone="warn" action={<CameAgain report={report} />}>
      {`The restore brings back ${count(lostShares(report), 'share')} that the backup lacked. Repeat your recalls and erasures before you give agents new tokens.`}
    </Notice>
  );
}
