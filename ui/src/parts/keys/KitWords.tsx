import { TextArea } from '@/components/Fields';
import { TextFileField } from '@/components/FileField';

interface Props {
  label?: string;
  fileLabel?: string;
  member?: string;
  value: string;
  onChange: (words: string) => void;
}

/** The kit, typed or read from its file. The ship makes sense of numbers, case and lines. */
export function KitWords({ label = 'Recovery kit', fileLabel = 'Kit file', ...field }: Props) {
  return (
    <div className="stack tight">
      <TextArea label={label} mono placeholder="The 24 words, in order" {...field} />
      <TextFileField label={fileLabel} onText={field.onChange} />
    </div>
  );
}

export const lacksKit = (words: string) => !words.trim() && 'Enter the kit first';
