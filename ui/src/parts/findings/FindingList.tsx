import { EyeOff } from 'lucide-react';
import { useState } from 'react';
import type { Finding, SharedItem } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Line, Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { count } from '@/lib/text';
import { lookOf } from './gravity';

const FIRST = 5;

interface Props {
  findings: Finding[];
  /** How many there are, listed or not. */
  total: number;
  /** The items, where they are at hand, to name their files. */
  items?: SharedItem[];
  /** Whether the item that holds it stays aboard. */
  stays?: (finding: Finding) => boolean;
  onShow?: (itemId: string) => void;
}

function whereIs({ kind, item_id, at, line }: Finding, items: SharedItem[] = []): string {
  if (kind === 'other_ship') return 'That ship did not say that it may be passed on';
  if (!item_id) return `In the share’s ${at}`;
  const [, position, inName] = /^attachments\[(\d+)](\.name)?$/.exec(at) ?? [];
  if (position === undefined) return `In ${at === 'conclusion' ? 'the conclusion' : at}`;
  const file = items.find(({ id }) => id === item_id)?.attachments[Number(position)]?.name ?? 'an attachment';
  return `In ${inName ? 'the name of ' : ''}${file}${line ? `, line ${line.toLocaleString('en')}` : ''}`;
}

/** What the scan found, masked, the gravest first. */
export function FindingList({ findings, total, items, stays, onShow }: Props) {
  const [all, setAll] = useState(false);
  const shown = all ? findings : findings.slice(0, FIRST);
  return (
    <ul className="card rows">
      {shown.map((finding, place) => {
        const { item_id, what, masked } = finding;
        const title = (
          <>
            <Plain>{what}</Plain>{' '}
            <code className="muted">
              <Plain>{masked}</Plain>
            </code>
          </>
        );
        return (
          <Line key={place} {...lookOf(finding)} title={title} note={whereIs(finding, items)}>
            {stays?.(finding) && (
              <span className="fixed">
                <Badge icon={EyeOff}>Stays aboard</Badge>
              </span>
            )}
            {item_id && onShow && (
              <span className="small fixed">
                <Link onClick={() => onShow(item_id)}>Show the item</Link>
              </span>
            )}
          </Line>
        );
      })}
      {shown.length < findings.length ? (
        <Line title={<Link onClick={() => setAll(true)}>{`Show ${count(total - FIRST, 'more finding')}`}</Link>} />
      ) : (
        total > findings.length && (
          <Line title={`And ${count(total - findings.length, 'more finding')} of these kinds, too many to list`} />
        )
      )}
    </ul>
  );
}
