import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { useSelection } from '@/app/context';
import { RawJson } from '@/components/Copy';
import { Detail, Facts, Section, Table } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { readable, record, words } from '@/components/readable';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { pretty, sentence } from '@/lib/text';
import { clock, dayName, moment } from '@/lib/time';
import { Frame } from './Frame';

type Act = Reply<'/v1/acts'>['acts'][number];

export function Acts({ tabs }: { tabs: ReactNode }) {
  const list = useList('/v1/acts', (page) => page.acts);
  const selection = useSelection(list, (act) => String(act.index));
  const selected = list.data?.find((act) => String(act.index) === selection.selected);
  return (
    <Frame tabs={tabs} detail={selected && <ActDetail act={selected} />}>
      <VirtualList
        label="Administrative acts"
        rowHeight={62}
        {...selection}
        heading={(act) => sentence(dayName(act.time))}
        empty={
          <Empty
            icon={ScrollText}
            title="No acts yet"
            text="Each change to agents, peers, policies, crew or settings is logged here."
          />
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

const members = (value: unknown) =>
  Object.keys(record(value)).length || value === null || value === undefined ? record(value) : { value };

function ActDetail({ act }: { act: Act }) {
  const [before, after] = [members(act.before), members(act.after)];
  const changed = Object.keys({ ...before, ...after }).filter((name) => pretty(before[name]) !== pretty(after[name]));
  return (
    <Detail title={act.summary} actions={<RawJson title="Administrative act" value={act} />}>
      <Facts of={{ By: act.actor, When: moment(act.time), 'Log entry': (act.index + 1).toLocaleString('en') }} />
      {changed.length > 0 && (
        <Section title="What changed">
          <Table
            rows={changed}
            columns={{
              What: words,
              Before: (name) => readable(before[name]) || '—',
              After: (name) => readable(after[name]) || '—',
            }}
          />
        </Section>
      )}
    </Detail>
  );
}
