import { Unlink } from 'lucide-react';
import { useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Id, RawJson } from '@/components/Copy';
import { Detail, Facts, Section } from '@/components/Layout';
import { inline, readable, record } from '@/components/readable';
import { Empty, Loaded, Notice } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { dotted, sentence } from '@/lib/text';
import { moment } from '@/lib/time';
import { Certificate } from '@/parts/ledger/Certificate';

type Block = Reply<'/v1/ledger'>['blocks'][number];

const keyEvent = (block: Block) => record(record(block.key_event).event);

interface Props {
  peer: string | undefined;
  index: number;
  /** What verification found wrong with this block. */
  fault?: string | null;
}

export function BlockDetail({ peer, index, fault }: Props) {
  const { move } = useNavigation();
  return (
    <Loaded from={useGet('/v1/ledger', { query: { peer, from: index, limit: 1 } })}>
      {({ blocks: [block] }) => {
        if (block?.index !== index)
          return <Empty icon={Unlink} title={`Block ${index} is missing`} text={fault ?? undefined} />;
        const event = keyEvent(block);
        return (
          <Detail
            title={block.title}
            lead={dotted(`Block ${index}`, block.time && moment(block.time))}
            actions={<RawJson title={`Block ${index}`} value={block} />}
          >
            {fault && (
              <Notice
                tone="bad"
                title="This block is broken"
              >{`${fault} Do not rely on it or on those after it. ${peer ? 'Tell that ship’s captain.' : 'Restore a backup made before the change.'}`}</Notice>
            )}
            {block.void && (
              <Notice tone="warn">This certificate is void: its key was compromised when it was signed.</Notice>
            )}
            {Boolean(block.credential) && <Certificate credential={block.credential} />}
            {block.kind === 'key_event' && (
              <Section title="Key event">
                <Facts
                  of={{
                    Event: sentence(inline(event.event)),
                    'Key number': Number(event.seq) + 1,
                    'New key': readable(record(event.key).kid),
                    Reason: readable(event.reason),
                    'Sound until block': readable(event.compromised_after_index),
                  }}
                />
              </Section>
            )}
            <Section title="Its place in the chain">
              <Facts
                of={{
                  Hash: block.hash && <Id value={block.hash} />,
                  'Block before':
                    index === 0
                      ? 'None: this is the first'
                      : block.previous_hash && (
                          <Id value={block.previous_hash} onOpen={() => move({ id: String(index - 1) })} />
                        ),
                  About: block.subject && <Id value={block.subject} />,
                }}
              />
            </Section>
          </Detail>
        );
      }}
    </Loaded>
  );
}
