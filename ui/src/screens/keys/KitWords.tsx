import { useAction } from '@/api/hooks';
import { TextArea } from '@/components/Fields';
import { FileField, readText } from '@/components/FileField';

/** The kit, typed or read from its file. The ship makes sense of numbers, case and lines. */
export function KitWords({ value, onChange }: { value: string; onChange: (words: string) => void }) {
  const read = useAction((_, file: File) => readText(file), { onDone: onChange, toastErrors: true });
  return (
    <div className="stack tight">
      <TextArea label="Recovery kit" mono placeholder="The 24 words, in order" value={value} onChange={onChange} />
      <FileField label="Kit file" onChange={(file) => read.mutate(file)} />
    </div>
  );
}
