import { Download } from 'lucide-react';
import { useExport } from '@/api/hooks';
import { Button } from '@/components/Button';

export const CA_FILE = 'quarterdeck-ca.pem';

/** The file with which a program on another computer checks that it has reached this ship. */
export function SaveCaFile() {
  const save = useExport(CA_FILE, (api) => api.GET('/v1/ship/ca.pem'));
  return (
    <Button compact icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
      Save CA file…
    </Button>
  );
}
