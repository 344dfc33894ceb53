import { TextArea } from '@/components/Fields';
import { TextFileField } from '@/components/FileField';

/** The kit, typed or read from its file. The ship makes sense of numbers, case and lines. */
export function KitWords({ value, onChange }: { value: string; onChange: (words: string) => void }) {
  return (
    <div className="stack tight">
      <TextArea label="Recovery kit" mono placeholder="The 24 words, in order" value={value} onChange={onChange} />
      <TextFileField label="Kit file" onText={onChange} />
    </div>
  );
}
