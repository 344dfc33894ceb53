import type { Item } from '@/api/types';
import { Plain } from '@/components/Plain';
import { headline } from '@/parts/items/headline';
import './found.css';

/** Characters that a row has room for before its first match. */
const LEAD = 24;

/** An item in a list. In a search, the part that was found, with the matching words marked. */
export function Found({ item }: { item: Item }) {
  if (!item.excerpt) return <Plain>{headline(item)}</Plain>;
  return (
    <bdi>
      {item.excerpt.map(({ text, matched }, place) =>
        matched ? (
          <mark key={place} className="matched">
            <Plain>{text}</Plain>
          </mark>
        ) : (
          <Plain key={place}>{place === 0 && item.excerpt?.[1] ? endOf(text) : text}</Plain>
        ),
      )}
    </bdi>
  );
}

function endOf(text: string) {
  const characters = Array.from(text);
  if (characters.length <= LEAD) return text;
  return `…${characters
    .slice(-LEAD)
    .join('')
    .replace(/^\S*\s(?=\S)/, '')}`;
}
