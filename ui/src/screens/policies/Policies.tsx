import { Download, ListPlus, Plus, Scale, Upload } from 'lucide-react';
import { useExport, useGet, useList } from '@/api/hooks';
import type { Direction } from '@/api/types';
import { Button } from '@/components/Button';
import { Segments } from '@/components/Fields';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { count, dotted } from '@/lib/text';
import { DIRECTIONS } from '@/parts/policies/wording';
import { ImportPolicies } from './ImportPolicies';
import { PolicyDetail } from './PolicyDetail';
import { EditPolicy, PolicyEditor } from './PolicyEditor';
import { reachOf } from './rules';
import { Starters } from './Starters';
import { useDirection } from './useDirection';
import './policies.css';

const TABS = Object.entries(DIRECTIONS).map(([value, label]) => ({ value: value as Direction, label }));

const TEXTS: Record<Direction, { order: string; none: string; without: string }> = {
  in: {
    order: 'Run from the top on each arriving share. The first rule that holds decides.',
    none: 'No policies yet',
    without: 'Without one, every share waits for a person.',
  },
  out: {
    order:
      'Run from the top on each share for another ship. If no rule holds, a clean share for a trusted peer goes, and any other is held.',
    none: 'No outgoing policies yet',
    without: 'Write one to refuse or hold more, or to send what would be held.',
  },
};

export function Policies() {
  const { place, move } = useNavigation();
  const dialog = useDialog();
  const [direction, setDirection] = useDirection();
  const list = useList('/v1/federation/policies', (page) => page.policies, { query: { direction, limit: 200 } });
  const hasAny = useGet('/v1/federation/policies', { query: { direction: 'all', limit: 1 } }).data?.policies.length;
  // The direction is no filter that could close a policy: a deleted one is in neither list, and must stay open.
  const selection = useSelection({ ...list, filter: undefined }, (policy) => policy.policy_id);
  const selected = list.data?.find((policy) => policy.policy_id === selection.selected);
  const exportAll = useExport('policies.json', (api) => api.GET('/v1/federation/policies/export'));
  const closeEditor = (id = place.id) => move({ id, dialog: undefined, rule: undefined });
  const write = (
    <CaptainOnly>
      <Button icon={Plus} onClick={() => dialog.open('new')}>
        New policy
      </Button>
    </CaptainOnly>
  );

  return (
    <Split
      title="Policies"
      actions={write}
      footer={
        <>
          <CaptainOnly>
            <Button look="quiet" compact icon={Upload} onClick={() => dialog.open('import')}>
              Import
            </Button>
          </CaptainOnly>
          <Button
            look="quiet"
            compact
            icon={Download}
            blocked={!hasAny && 'There is no policy'}
            onClick={() => exportAll.mutate()}
          >
            Export all
          </Button>
        </>
      }
      tools={
        <>
          <Segments label="Direction" value={direction} options={TABS} onChange={setDirection} />
          <p className="small">{TEXTS[direction].order}</p>
          {direction === 'in' && (
            <CaptainOnly>
              <Button compact icon={ListPlus} onClick={() => dialog.open('starters')}>
                Starter policies…
              </Button>
            </CaptainOnly>
          )}
        </>
      }
      detail={selection.selected && <PolicyDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Policies"
        rowHeight={62}
        {...selection}
        empty={
          <Empty icon={Scale} title={TEXTS[direction].none} text={TEXTS[direction].without}>
            {write}
          </Empty>
        }
      >
        {(policy) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>{policy.name}</Plain>
              </strong>
              <span className="small fixed">Priority {policy.priority}</span>
            </div>
            <div className="small clip">
              <Plain>{dotted(count(policy.rules.length, 'rule'), reachOf(policy))}</Plain>
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'import' && <ImportPolicies onClose={dialog.close} />}
      {dialog.name === 'starters' && <Starters onClose={dialog.close} />}
      {dialog.name === 'new' && (
        <PolicyEditor direction={direction} firstRule={place.rule} workspace={place.workspace} onClose={closeEditor} />
      )}
      {dialog.name === 'edit' && <EditPolicy policy={selected} onClose={closeEditor} />}
    </Split>
  );
}
