import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { FileField, readText } from '@/components/FileField';
import { useNavigation } from '@/context/navigation';
import { count } from '@/lib/text';
import { toast } from '@/lib/toast';

export function ImportPolicies({ onClose }: { onClose: () => void }) {
  const { move } = useNavigation();
  const [file, setFile] = useState<File>();
  const run = useAction(
    async (api) => ok(api.POST('/v1/federation/policies/import', { body: { text: await readText(file) } })),
    {
      onDone: ({ policies }) => {
        toast(`Imported ${count(policies.length, 'policy', 'policies')}`);
        move({ id: policies[0]?.policy_id, dialog: undefined });
      },
    },
  );
  return (
    <FormDialog
      title="Import policies"
      lead="They take effect at once. One with the id of a present policy becomes its next version."
      action={run}
      submit="Import"
      blocked={!file && 'Choose a file first'}
      onClose={onClose}
    >
      <FileField label="Policy file" value={file} onChange={setFile} />
    </FormDialog>
  );
}
