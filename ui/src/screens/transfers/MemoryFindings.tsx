import { Check, ScanSearch, TriangleAlert } from 'lucide-react';
import { useState } from 'react';
import { useRead } from '@/api/hooks';
import type { Transfer } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Line, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Loaded } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { count, dotted } from '@/lib/text';
import { FindingList } from '@/parts/findings/FindingList';
import { isOwnSecret } from '@/parts/findings/gravity';
import { itemPlace } from '@/parts/items/itemPlace';

/** Whether items would leave this ship with the agent, and have not yet. */
export const hasMemoryToScan = ({ outgoing, status, stage, memory_policy }: Transfer) =>
  outgoing && status === 'pending' && stage !== 'departed' && memory_policy === 'full';

/** It reads all the agent's memory, so it runs once for each `occasion` and not at every change. */
export function useMemoryScan(transfer: Transfer, occasion: string | number) {
  const id = transfer.transfer_id;
  return useRead(
    ['transfer findings', id, occasion],
    (api) => api.GET('/v1/transfers/{id}/findings', { params: { path: { id } } }),
    hasMemoryToScan(transfer),
  );
}

interface Props {
  scan: ReturnType<typeof useMemoryScan>;
  /** The scopes that are held back. */
  withheld: string[];
  onShow?: (itemId: string) => void;
}

/** What the scan finds in an agent's memory, scope by scope. */
export function MemoryFindings({ scan, withheld, onShow }: Props) {
  return (
    <Loaded from={scan}>
      {({ scopes }) => (
        <div className="stack">
          {!scopes.length && (
            <ul className="card rows">
              <Line icon={Check} tone="good" title="The scan found no secret, and no other ship’s item" />
            </ul>
          )}
          {scopes.map(({ scope, items, staying, findings, finding_count }) => {
            const travelling = withheld.includes(scope) ? 0 : items - staying;
            const secret = new Set(findings.filter(isOwnSecret).map(({ item_id }) => item_id));
            return (
              <div key={scope} className="stack tight">
                <div className="row">
                  <span className="grow">
                    <strong>
                      <Plain>{scope}</Plain>
                    </strong>{' '}
                    <span className="small">
                      {dotted(
                        `${count(items, 'item')} with findings`,
                        staying > 0 &&
                          `${count(staying, 'stays', 'stay')} for holding this ship’s own secrets, or for coming after our approval`,
                      )}
                    </span>
                  </span>
                  <span className="fixed">
                    {travelling ? (
                      <Badge tone="warn" icon={TriangleAlert}>
                        {count(travelling, 'travels', 'travel')}
                      </Badge>
                    ) : (
                      <Badge>None travels</Badge>
                    )}
                  </span>
                </div>
                <FindingList
                  findings={findings}
                  total={finding_count}
                  stays={({ item_id }) => !travelling || secret.has(item_id)}
                  onShow={onShow}
                />
              </div>
            );
          })}
        </div>
      )}
    </Loaded>
  );
}

/** The section of a transfer's detail. */
export function ScanSection({ transfer }: { transfer: Transfer }) {
  const { go } = useNavigation();
  const [scans, setScans] = useState(0);
  const scan = useMemoryScan(transfer, scans);
  return (
    <Section
      title="What the scan found in its memory"
      aside={
        <Button look="quiet" compact icon={ScanSearch} busy={scan.isFetching} onClick={() => setScans(scans + 1)}>
          Scan again
        </Button>
      }
    >
      <MemoryFindings scan={scan} withheld={transfer.withheld_scopes} onShow={(id) => go(itemPlace(id))} />
    </Section>
  );
}
