import { useState } from 'react';
import { useGet } from '@/api/hooks';
import type { Item } from '@/api/types';
import { Checkbox, Group, SearchBox } from '@/components/Fields';
import { useSettled } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { headline } from '@/parts/items/headline';

export function SupportPicker({
  agent,
  except,
  value: picked,
  onChange,
}: {
  agent: string;
  /** The id of an item not to offer. */
  except?: string;
  value: Item[];
  onChange: (items: Item[]) => void;
}) {
  const [text, setText] = useState('');
  const query = { agent, ask: optional(useSettled(text)), limit: 3 };
  const events = useGet('/v1/events', { query }).data?.events ?? [];
  const beliefs = useGet('/v1/beliefs', { query }).data?.beliefs ?? [];
  const isPicked = (item: Item) => picked.some(({ id }) => id === item.id);
  const found = [...events, ...beliefs].filter(({ id }) => id !== except);
  const listed = [...picked.filter((item) => !found.some(({ id }) => id === item.id)), ...found];

  return (
    <Group label="Rests on">
      <div className="stack tight">
        <SearchBox label="Search this agent’s events and beliefs" value={text} onChange={setText} />
        {listed.map((item) => (
          <Checkbox
            key={item.id}
            label={headline(item)}
            value={isPicked(item)}
            onChange={(on) => onChange(on ? [...picked, item] : picked.filter(({ id }) => id !== item.id))}
          />
        ))}
        {!listed.length && <p className="small">Nothing found. A belief can stand without support.</p>}
      </div>
    </Group>
  );
}
