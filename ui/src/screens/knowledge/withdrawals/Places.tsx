// The places that hold a subject, before its erasure and after.
import { ArrowDownLeft, ArrowUpRight, TriangleAlert } from 'lucide-react';
import type { SubjectPlaces } from '@/api/types';
import { Status } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Facts, Line, Section } from '@/components/Layout';
import { count, sentence } from '@/lib/text';
import { Affected } from '@/parts/items/Affected';

interface Props {
  places: SubjectPlaces;
}

const counts = (places: SubjectPlaces) => [
  [places.item_count, 'item', 'items'] as const,
  [places.share_count, 'share', 'shares'] as const,
  [places.attachment_count, 'attachment', 'attachments'] as const,
  [places.reason_count, 'reason', 'reasons'] as const,
  [places.feed_entry_count, 'notice to an agent', 'notices to agents'] as const,
];

export const isErasable = (places: SubjectPlaces) => places.peers.length > 0 || counts(places).some(([n]) => n > 0);

export function Tally({ places }: Props) {
  return (
    <Facts
      of={{
        'Found in': counts(places)
          .map(([n, one, many]) => count(n, one, many))
          .join(', '),
        'Ships asked to erase': places.peers.join(', ') || 'None',
      }}
    />
  );
}

export function Kept({ places: { kept } }: Props) {
  return (
    kept.length > 0 && (
      <Section title="What holds it too, and cannot be erased">
        <ul className="card rows">
          {kept.map(({ place, count: n, why }) => (
            <Line
              key={place}
              icon={TriangleAlert}
              tone="warn"
              title={`${sentence(place)}: ${n.toLocaleString('en')}`}
              note={why}
            />
          ))}
        </ul>
      </Section>
    )
  );
}

export function Places({ places: { items, item_count, shares, share_count } }: Props) {
  return (
    <>
      {item_count > 0 && <Affected title={`${count(item_count, 'item')} to erase`} items={items} total={item_count} />}
      {share_count > 0 && (
        <Section title={`In ${count(share_count, 'share')}: any that has not left is cancelled`}>
          <ul className="card rows">
            {shares.map(({ share_id, direction, peer_name, status }) => (
              <Line
                key={`${direction} ${share_id}`}
                icon={direction === 'in' ? ArrowDownLeft : ArrowUpRight}
                title={`${direction === 'in' ? 'From' : 'To'} ${peer_name}`}
              >
                <Status value={status} />
                <Id value={share_id} />
              </Line>
            ))}
            {share_count > shares.length && <Line title={`And ${count(share_count - shares.length, 'more share')}`} />}
          </ul>
        </Section>
      )}
    </>
  );
}
