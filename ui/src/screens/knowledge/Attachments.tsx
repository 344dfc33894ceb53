import { Download, Paperclip } from 'lucide-react';
import { useExport } from '@/api/hooks';
import type { Item } from '@/api/types';
import { Button } from '@/components/Button';
import { Line, Section } from '@/components/Layout';
import { bytes } from '@/lib/text';

type Attachment = NonNullable<Item['attachments']>[number];

export function Attachments({ files }: { files: Attachment[] }) {
  return (
    <Section title="Attachments">
      <ul className="card rows">
        {files.map((file, place) => (
          <File key={place} file={file} />
        ))}
      </ul>
    </Section>
  );
}

function File({ file }: { file: Attachment }) {
  // The name may be another ship's, so nothing in it may steer the save dialog or disguise its type.
  const proposed = file.name.replace(/^\.|[^\p{L}\p{N}. _-]/gu, '_');
  const save = useExport(proposed, (api) =>
    api.GET('/v1/attachments/{hash}', { params: { path: { hash: file.hash } } }),
  );
  return (
    <Line icon={Paperclip} title={file.name} note={bytes(file.size)}>
      <Button compact icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
        Save…
      </Button>
    </Line>
  );
}
