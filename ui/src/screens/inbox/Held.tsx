import { BookOpen, Repeat, Undo2 } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Item } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Line, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { dotted } from '@/lib/text';
import { headline } from '@/parts/items/headline';

/** What the ship already holds on a share's subject. Absent when that is nothing. */
export function Held({ shareId }: { shareId: string }) {
  const { go } = useNavigation();
  const items = useGet('/v1/federation/inbox/{id}/context', { path: { id: shareId } }).data?.items ?? [];
  const echoes = items.flatMap(({ echo_of }) => echo_of ?? []);
  const held = new Map<string, Item>(
    [...echoes, ...items.flatMap(({ related }) => related)].map((item) => [item.id, item]),
  );
  return (
    <>
      {items.some(({ retracted }) => retracted) && (
        <Notice tone="warn">Its sender has since retracted a belief in this share.</Notice>
      )}
      {held.size > 0 && (
        <Section title="What we already hold">
          <ul className="card rows">
            {[...held.values()].map((item) => {
              const echo = echoes.some(({ id }) => id === item.id);
              const origin = item.foreign_origin && `from ${item.foreign_origin.source_ship_name}`;
              return (
                <Line
                  key={item.id}
                  icon={echo ? Repeat : BookOpen}
                  title={headline(item)}
                  note={
                    echo
                      ? 'The share only repeats this item of ours, so it confirms nothing.'
                      : dotted(item.agent, item.confidence?.toFixed(2), origin, 'may agree or disagree')
                  }
                >
                  {echo && (
                    <span className="fixed">
                      <Badge tone="warn" icon={Undo2}>
                        Echo
                      </Badge>
                    </span>
                  )}
                  <Id value={item.id} onOpen={() => go({ screen: 'knowledge', tab: `${item.kind}s`, id: item.id })} />
                </Line>
              );
            })}
          </ul>
        </Section>
      )}
    </>
  );
}
