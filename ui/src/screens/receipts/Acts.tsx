import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import { RawJson } from '@/components/Copy';
import { SearchBox } from '@/components/Fields';
import { Detail, Facts, Section, Table } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { readable } from '@/components/readable';
import { Empty, NoMatch } from '@/components/States';
import { useKept } from '@/components/useKept';
import { VirtualList } from '@/components/VirtualList';
import { useNavigation, useSelection } from '@/context/navigation';
import { useSettled } from '@/lib/hooks';
import { optional, sentence } from '@/lib/text';
import { clock, dayName, moment, ZONE } from '@/lib/time';
import { changesOf, type Act } from './changes';
import { Frame } from './Frame';

export function Acts({ tabs }: { tabs: ReactNode }) {
  const { move } = useNavigation();
  const [text, setText] = useKept<string>('act search', '');
  const q = optional(useSettled(text));
  const list = useList('/v1/acts', (page) => page.acts, { query: { q } });
  // Until the search has settled, the first row is still that of the last one.
  const selection = useSelection({ ...list, outdated: list.outdated || q !== optional(text) }, (act) =>
    String(act.index),
  );
  const selected = list.data?.find((act) => String(act.index) === selection.selected);
  function search(words: string) {
    setText(words);
    move({ id: undefined });
  }
  const tools = (
    <div className="row">
      <div className="grow">
        <SearchBox label="Search who did what" value={text} onChange={search} />
      </div>
      <span className="small fixed">Times in {ZONE}</span>
    </div>
  );
  return (
    <Frame tabs={tabs} tools={tools} detail={selected && <ActDetail act={selected} />}>
      <VirtualList
        label="Administrative acts"
        rowHeight={62}
        {...selection}
        heading={(act) => sentence(dayName(act.time))}
        empty={
          q ? (
            <NoMatch noun="act" onClear={() => search('')} />
          ) : (
            <Empty
              icon={ScrollText}
              title="No acts yet"
              text="Each change to agents, peers, policies, crew or settings is logged here."
            />
          )
        }
      >
        {(act) => (
          <>
            <div className="clip">
              <Plain>{act.summary}</Plain>
            </div>
            <div className="row small">
              <span className="grow clip">
                <Plain>{act.actor}</Plain>
              </span>
              <span className="fixed">{clock(act.time)}</span>
            </div>
          </>
        )}
      </VirtualList>
    </Frame>
  );
}

function ActDetail({ act }: { act: Act }) {
  const changes = changesOf(act);
  return (
    <Detail title={act.summary} actions={<RawJson title="Administrative act" value={act} />}>
      <Facts of={{ By: act.actor, When: moment(act.time), 'Log entry': (act.index + 1).toLocaleString('en') }} />
      {changes.length > 0 && (
        <Section title="What changed">
          <Table
            rows={changes}
            columns={{
              What: ({ name }) => name,
              Before: ({ before }) => readable(before) || '—',
              After: ({ after }) => readable(after) || '—',
            }}
          />
        </Section>
      )}
    </Detail>
  );
}
