import { useGet } from '@/api/hooks';
import type { Item, Trail } from '@/api/types';
import { Button } from '@/components/Button';
import { RawJson } from '@/components/Copy';
import { Dialog } from '@/components/Dialog';
import { Line, Section } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { dotted } from '@/lib/text';
import { moment, ZONE } from '@/lib/time';
import { headline } from '@/parts/items/headline';
import { ItemState } from '@/parts/withdrawals/Marks';
import { ItemLine } from '../ItemLine';
import { ItemWithdrawals } from '../ItemWithdrawals';
import { Came, WentOn } from './HandOvers';
import { Readers } from './Readers';
import { Unlisted } from './Unlisted';

export function TrailDialog({ item: { id, kind }, onClose }: { item: Item; onClose: () => void }) {
  const trail = useGet('/v1/items/{id}/trail', { path: { id } });
  const footer = (
    <div className="row grow">
      <span className="small grow">Times in {ZONE}</span>
      {trail.data && <RawJson title="Trail" value={trail.data} />}
      <Button onClick={onClose}>Done</Button>
    </div>
  );
  return (
    <Dialog wide title={`The trail of this ${kind}`} footer={footer} onClose={onClose}>
      <Loaded from={trail}>{(loaded) => <Shown trail={loaded} />}</Loaded>
    </Dialog>
  );
}

const whose = ({ agent, created_at }: Item) => dotted(agent, moment(created_at));

function Shown({ trail }: { trail: Trail }) {
  const { item, copies, resting, endings } = trail;
  const ending = item.status === 'active' ? 'It still stands.' : 'It no longer stands.';
  return (
    <>
      <ul className="card rows">
        <Line title={headline(item)} note={dotted(item.agent, `${item.workspace} / ${item.scope}`, ending)}>
          <ItemState item={item} />
        </Line>
      </ul>
      <Came trail={trail} />
      <Readers trail={trail} />
      <Items title="What rests on it" none="No standing belief" items={resting} total={trail.resting_count} />
      <WentOn trail={trail} />
      {copies.length > 0 && <Items title="Other copies on this ship" items={copies} total={trail.copy_count} />}
      {endings.length > 0 && <ItemWithdrawals withdrawals={endings} />}
    </>
  );
}

function Items({ title, none, items, total }: { title: string; none?: string; items: Item[]; total: number }) {
  return (
    <Section title={title}>
      <ul className="card rows">
        {items.map((item) => (
          <ItemLine key={item.id} item={item} note={whose(item)} />
        ))}
        {!items.length && <Line title={none} />}
        <Unlisted listed={items} total={total} />
      </ul>
    </Section>
  );
}
