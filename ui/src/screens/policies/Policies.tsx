import { Download, Plus, Scale, Upload } from 'lucide-react';
import { useExport, useList } from '@/api/hooks';
import { Button } from '@/components/Button';
import { Split } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useNavigation, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { count, dotted } from '@/lib/text';
import { ImportPolicies } from './ImportPolicies';
import { PolicyDetail } from './PolicyDetail';
import { EditPolicy, PolicyEditor } from './PolicyEditor';
import { reachOf } from './rules';
import './policies.css';

export function Policies() {
  const { place, move } = useNavigation();
  const dialog = useDialog();
  const list = useList('/v1/federation/policies', (page) => page.policies, { query: { limit: 200 } });
  const selection = useSelection(list, (policy) => policy.policy_id);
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
            blocked={!list.data?.length && 'There is no policy'}
            onClick={() => exportAll.mutate()}
          >
            Export all
          </Button>
        </>
      }
      tools={<p className="small">Run from the top on each arriving share. The first rule that holds decides.</p>}
      detail={selection.selected && <PolicyDetail key={selection.selected} id={selection.selected} />}
    >
      <VirtualList
        label="Policies"
        rowHeight={62}
        {...selection}
        empty={
          <Empty icon={Scale} title="No policies yet" text="Without one, every share waits for a person.">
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
      {dialog.name === 'new' && <PolicyEditor firstRule={place.rule} onClose={closeEditor} />}
      {dialog.name === 'edit' && <EditPolicy policy={selected} onClose={closeEditor} />}
    </Split>
  );
}
