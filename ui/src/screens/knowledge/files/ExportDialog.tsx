import { use, useState } from 'react';
import { useAllAgents } from '@/api/all';
import { connect, ok } from '@/api/client';
import { announceSaved, ShipId, useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Select } from '@/components/Fields';
import { useShip } from '@/context/ship';
import { fileName, optional } from '@/lib/text';
import { today } from '@/lib/time';

export function ExportDialog({ onClose }: { onClose: () => void }) {
  const { ship } = useShip();
  const agents = useAllAgents().data ?? [];
  const [agent, setAgent] = useState('');
  const toFile = connect(use(ShipId), { saveAs: `${fileName(agent || ship.name)}-${today()}.jsonl` });
  const save = useAction(
    (): Promise<unknown> => ok(toFile.GET('/v1/export', { params: { query: { agent: optional(agent) } } })),
    {
      onDone: (path) => {
        announceSaved(path);
        if (path) onClose();
      },
    },
  );
  return (
    <FormDialog
      title="Export beliefs and events"
      lead="All that is not erased, with attachments, in a file that imports again. The file is not encrypted."
      action={save}
      submit="Save…"
      onClose={onClose}
    >
      <Select
        label="Items of"
        options={[{ value: '', label: 'Every agent' }, ...agents.map(({ name }) => ({ value: name, label: name }))]}
        value={agent}
        onChange={setAgent}
      />
    </FormDialog>
  );
}
