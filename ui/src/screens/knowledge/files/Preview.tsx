import type { ImportPreview } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Line, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Notice } from '@/components/States';
import { count, dotted } from '@/lib/text';
import { claimedDate } from '@/lib/time';

const FORMATS: Record<ImportPreview['format'], string> = {
  csv: 'A spreadsheet',
  markdown: 'Notes in Markdown',
  folder: 'A folder of notes',
  json: 'JSON',
  jsonl: 'JSON Lines',
  mem0: 'Memories from mem0',
  mcp_memory: 'The MCP memory server’s graph',
  export: 'An export',
};

export const itemCounts = ({ beliefs, events }: { beliefs: number; events: number }) =>
  [beliefs && count(beliefs, 'belief'), events && count(events, 'event')].filter(Boolean).join(' and ') || 'nothing';

export function Summary({ preview }: { preview: ImportPreview }) {
  const { format, beliefs, events, already_there, kept_out, notes, problem } = preview;
  if (problem) return <Notice tone="bad">{problem}</Notice>;
  const lines = [
    ...(already_there ? [`Already there: ${count(already_there, 'item')}.`] : []),
    ...(kept_out ? [`Kept out, as retracted, corrected or erased: ${count(kept_out, 'item')}.`] : []),
    ...notes,
  ];
  return (
    <Notice title={`${FORMATS[format]}: ${beliefs + events ? `${itemCounts(preview)} to add` : 'nothing new'}`}>
      {lines.map((line) => (
        <p key={line}>
          <Plain>{line}</Plain>
        </p>
      ))}
    </Notice>
  );
}

export function FirstItems({ items }: { items: ImportPreview['items'] }) {
  if (!items.length) return null;
  return (
    <Section title="First items">
      <ul className="card rows">
        {items.map((item, place) => (
          <Line
            key={place}
            title={item.text}
            note={dotted(
              item.kind === item.type ? item.kind : `${item.kind} of type ${item.type}`,
              `${item.workspace} / ${item.scope}`,
              item.kind === 'belief' && (item.confidence?.toFixed(2) ?? 'no confidence'),
              item.original_date && claimedDate(item.original_date),
            )}
          >
            {item.fate === 'already_there' && <Badge>Already there</Badge>}
            {item.fate === 'kept_out' && <Badge tone="warn">Kept out</Badge>}
          </Line>
        ))}
      </ul>
    </Section>
  );
}
