import type { ImportPreview } from '@/api/types';
import { Select, type Option } from '@/components/Fields';
import { Section, Table } from '@/components/Layout';

type Field = ImportPreview['columns'][number]['field'];

/** What the user has said about a file. The ship guesses the rest. */
export interface Mapping {
  fields: Record<string, Field>;
  dates: '' | 'day_first' | 'month_first';
}

export const NO_MAPPING: Mapping = { fields: {}, dates: '' };

const FIELDS: Option<Field>[] = [
  { value: 'ignore', label: 'Left out' },
  { value: 'conclusion', label: 'Conclusion' },
  { value: 'confidence', label: 'Confidence' },
  { value: 'original_date', label: 'Original date' },
  { value: 'details', label: 'Supporting details' },
  { value: 'type', label: 'Type' },
  { value: 'workspace', label: 'Workspace' },
  { value: 'scope', label: 'Scope' },
  { value: 'data', label: 'An event’s data' },
  { value: 'id', label: 'Id within the file' },
  { value: 'supported_by', label: 'Ids that it rests on' },
  { value: 'kind', label: 'Belief or event' },
];
/** These may come from any number of columns. */
const SHARED: Field[] = ['ignore', 'conclusion', 'details', 'data'];
/** A note's text is its body, so its front matter can only label it. */
const OF_NOTES: Field[] = ['ignore', 'confidence', 'original_date', 'type', 'workspace', 'scope'];

const DATE_ORDERS: Option<Mapping['dates']>[] = [
  { value: '', label: 'Choose how to read them' },
  { value: 'day_first', label: 'Day first: 3 April' },
  { value: 'month_first', label: 'Month first: 4 March' },
];

interface Props {
  preview: ImportPreview;
  value: Mapping;
  onChange: (mapping: Mapping) => void;
}

export function ColumnMapping({ preview: { format, columns, problem }, value, onChange }: Props) {
  if (!columns.length) return null;
  const isNotes = format === 'markdown' || format === 'folder';
  const options = FIELDS.filter((field) => !isNotes || OF_NOTES.includes(field.value));
  const chosen = new Map(Object.entries(value.fields));
  function map(name: string, field: Field) {
    // A column that the ship took for the conclusion stays one beside those that the user adds.
    const guessed = columns.filter(
      (column) => field === 'conclusion' && column.field === field && !chosen.has(column.name),
    );
    const others = [...guessed.map((column) => [column.name, field] as const), ...chosen].filter(
      ([, other]) => other !== field || SHARED.includes(field),
    );
    onChange({ ...value, fields: Object.fromEntries([...others, [name, field]]) });
  }
  return (
    <>
      {(value.dates || problem?.includes('day_first')) && (
        <Select
          label="Dates such as 03/04/2026"
          options={DATE_ORDERS}
          value={value.dates}
          onChange={(dates) => onChange({ ...value, dates })}
        />
      )}
      <Section title={isNotes ? 'Front matter' : 'Columns'}>
        <Table
          rows={columns}
          rowKey={(column) => column.name}
          columns={{
            Name: (column) => column.name,
            Example: (column) => column.example,
            Becomes: ({ name, field }) => (
              <Select
                bare
                label={`${name} becomes`}
                options={options}
                value={chosen.get(name) ?? field}
                onChange={(next) => map(name, next)}
              />
            ),
          }}
        />
      </Section>
    </>
  );
}
