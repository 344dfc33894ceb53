import { useMutation } from '@tanstack/react-query';
import { FolderOpen } from 'lucide-react';
import { pickNotes } from '@/api/shell';
import { Button } from '@/components/Button';
import { FileField, readText } from '@/components/FileField';
import { Notice } from '@/components/States';

/** What is to be imported. The page sends its text: the ship opens no file. */
export interface Source {
  /** Tells it from another of the same name, without comparing the texts. */
  id: number;
  name: string;
  text: string;
  format?: 'folder';
}

/** The ship's limit for one file. Only `qdctl` streams an export that is larger. */
const MOST_BYTES = 64 * 2 ** 20;

async function fromFile(file: File): Promise<Source> {
  if (/\.(xlsx?|ods|numbers)$/i.test(file.name)) {
    throw new Error(`${file.name} is a workbook. Save its sheet as “CSV UTF-8”, and choose that file.`);
  }
  if (file.size > MOST_BYTES) {
    throw new Error(`${file.name} is over 64 MiB. Split it, or if it is an export, give it to qdctl import.`);
  }
  return { id: performance.now(), name: file.name, text: await readText(file) };
}

async function fromFolder(): Promise<Source | null> {
  const notes = await pickNotes();
  return notes && { ...notes, id: performance.now(), format: 'folder' };
}

export function SourceField({ value, onChange }: { value?: Source; onChange: (source: Source | undefined) => void }) {
  const read = useMutation({
    mutationFn: (file: File | undefined) => (file ? fromFile(file) : fromFolder()),
    onSuccess: (source) => source && onChange(source),
    // Otherwise Import would take the file that was chosen before.
    onError: () => onChange(undefined),
  });
  return (
    <>
      <div className="row">
        <div className="grow">
          <FileField label="File" value={value} onChange={read.mutate} />
        </div>
        <Button icon={FolderOpen} busy={read.isPending} onClick={() => read.mutate(undefined)}>
          A folder of notes…
        </Button>
      </div>
      {read.error && <Notice tone="bad">{read.error.message}</Notice>}
    </>
  );
}
