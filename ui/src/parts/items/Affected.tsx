import type { Item } from '@/api/types';
import { Line, Section } from '@/components/Layout';
import { count } from '@/lib/text';
import { headline } from './headline';

interface Props {
  title: string;
  items: Item[];
  total: number;
  /** What to say when there are none. */
  none?: string;
}

/** The items that a step would take. The ship lists only the newest. */
export function Affected({ title, items, total, none }: Props) {
  return (
    <Section title={title}>
      <ul className="card rows">
        {items.map((item) => (
          <Line key={item.id} title={headline(item)} note={`Held by ${item.agent}`} />
        ))}
        {total > items.length && <Line title={`And ${count(total - items.length, 'more item')}`} />}
        {!total && <Line title={none} />}
      </ul>
    </Section>
  );
}
