import { FileCheck, FileSpreadsheet, Printer, ShieldCheck } from 'lucide-react';
import { useState } from 'react';
import { useAllWitnesses } from '@/api/all';
import { useExport } from '@/api/hooks';
import type { Query } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog } from '@/components/Dialog';
import { Line } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { fileName, listed } from '@/lib/text';
import { today, ZONE } from '@/lib/time';
import { VerifyDialog } from '@/parts/audit/VerifyDialog';

interface ExportProps {
  query: Query<'/v1/federation/receipts'>;
  onClose: () => void;
}

function witnessNote(shown: string[] | undefined) {
  if (!shown) return '';
  return shown.length
    ? `It shows what ${listed(shown)} cosigned.`
    : 'It shows no witness; a captain chooses them in Fleet.';
}

/** Every receipt that the filters match, in one of three forms. */
export function ExportDialog({ query, onClose }: ExportProps) {
  const name = `${fileName(useShip().ship.name)}-${today()}`;
  const params = { query: { ...query, zone: ZONE } };
  const evidence = useExport(`${name}-evidence.jsonl`, (api) => api.GET('/v1/audit/export', { params: { query } }));
  const csv = useExport(`${name}-receipts.csv`, (api) => api.GET('/v1/federation/receipts.csv', { params }));
  const report = useExport(`${name}-report.html`, (api) => api.GET('/v1/audit/report', { params }));
  const shown = useAllWitnesses().data?.flatMap(({ shown, peer_name }) => (shown ? peer_name : []));
  const [verifying, setVerifying] = useState(false);
  const saved = typeof evidence.data === 'string' ? evidence.data : undefined;
  const forms = [
    {
      action: evidence,
      icon: ShieldCheck,
      title: 'Evidence',
      note: `Receipts, acts and runs, with proofs and signatures. Anyone can verify it without the ship. ${witnessNote(shown)}`,
    },
    { action: csv, icon: FileSpreadsheet, title: 'CSV', note: 'For a spreadsheet.' },
    { action: report, icon: Printer, title: 'Report', note: 'A page to open in a browser and print.' },
  ];

  if (verifying) return <VerifyDialog file={saved} onClose={onClose} />;
  return (
    <Dialog
      title="Export receipts"
      lead={`Each holds every receipt that the filters match. The CSV and the report give times in ${ZONE}.`}
      onClose={onClose}
    >
      <ul className="card rows">
        {forms.map(({ action, ...line }) => (
          <Line key={line.title} {...line}>
            <Button compact label={`Save ${line.title}`} busy={action.isPending} onClick={() => action.mutate()}>
              Save…
            </Button>
          </Line>
        ))}
      </ul>
      {saved && (
        <Notice
          action={
            <Button compact icon={FileCheck} onClick={() => setVerifying(true)}>
              Verify it
            </Button>
          }
        >{`Saved to ${saved}`}</Notice>
      )}
    </Dialog>
  );
}
