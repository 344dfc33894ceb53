import { Plus, X } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import type { Body, Reply } from '@/api/types';
import { Button } from '@/components/Button';
import { FormDialog } from '@/components/Dialog';
import { Group, Input } from '@/components/Fields';
import { Section } from '@/components/Layout';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { binder } from '@/lib/hooks';
import { count, optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { Affected } from '@/parts/items/Affected';

type Rule = Record<'workspace' | 'scope' | 'days', string>;

export function Retention() {
  return (
    <Section title="Erase by age">
      <Loaded from={useGet('/v1/settings/retention')}>{(stored) => <Rules stored={stored} />}</Loaded>
    </Section>
  );
}

function Rules({ stored }: { stored: Reply<'/v1/settings/retention'> }) {
  const typed = stored.rules.map(({ workspace, scope, days }) => ({
    workspace: workspace ?? '',
    scope: scope ?? '',
    days: String(days),
  }));
  const editor = usePageEditor('retention', { rules: typed }, stored.version, { rules: 'Retention rules' });
  const { rules } = editor.values;
  const body = {
    version: editor.version,
    rules: rules.map(({ workspace, scope, days }) => ({
      workspace: optional(workspace),
      scope: optional(scope),
      days: Number(days),
    })),
  };
  // Saving erases at once, so Save only previews, and the dialog saves the rules that were previewed.
  const preview = useAction(async (api) => ({
    body,
    effect: await ok(api.POST('/v1/settings/retention/preview', { body })),
  }));
  function set(next: Rule[]) {
    // An error at one field may be mended at another.
    preview.reset();
    editor.set({ rules: next });
  }
  return (
    <>
      <SaveForm action={preview} editor={editor}>
        <p className="muted">
          A rule names a workspace, a scope or both. Days count from when an item was recorded here or arrived, and the
          shortest rule wins. Peers are not told, and keep their copies.
        </p>
        {rules.map((rule, place) => (
          <RuleFields
            key={place}
            rule={rule}
            place={place}
            onChange={(change) => set(rules.with(place, { ...rule, ...change }))}
            onRemove={() => set(rules.toSpliced(place, 1))}
          />
        ))}
        {!rules.length && <Notice>With no rule, nothing is erased by age.</Notice>}
        <div>
          <Button compact icon={Plus} onClick={() => set([...rules, { workspace: '', scope: '', days: '365' }])}>
            Add a rule
          </Button>
        </div>
      </SaveForm>
      {preview.data && <SaveRules {...preview.data} onSaved={editor.drop} onClose={preview.reset} />}
    </>
  );
}

interface RuleProps {
  rule: Rule;
  place: number;
  onChange: (change: Partial<Rule>) => void;
  onRemove: () => void;
}

function RuleFields({ rule, place, onChange, onRemove }: RuleProps) {
  const bind = binder(rule, onChange);
  const field = (key: keyof Rule) => bind(key, `rules[${place}].${key}`);
  return (
    <Group label={`Rule ${place + 1}`}>
      <div className="card padded row top">
        <div className="columns grow">
          <Input label="Workspace" placeholder="Any" {...field('workspace')} />
          <Input label="Scope" placeholder="Any" {...field('scope')} />
          <Input label="Erase after days" type="number" required min={1} {...field('days')} />
        </div>
        <Button look="quiet" compact icon={X} label={`Remove rule ${place + 1}`} onClick={onRemove} />
      </div>
    </Group>
  );
}

interface SaveProps {
  body: Body<'/v1/settings/retention', 'put'>;
  effect: Reply<'/v1/settings/retention/preview', 'post'>;
  onSaved: () => void;
  onClose: () => void;
}

function SaveRules({ body, effect: { items, item_count, rejected_shares }, onSaved, onClose }: SaveProps) {
  const save = useAction((api) => ok(api.PUT('/v1/settings/retention', { body })), {
    erases: true,
    onDone: () => {
      onSaved();
      onClose();
      toast('Retention rules saved');
    },
  });
  const erases = item_count + rejected_shares > 0;
  return (
    <FormDialog
      wide={erases}
      title="Save these retention rules?"
      lead={
        body.rules.length
          ? 'What is due is erased at once, and the rest as it comes of age. That cannot be undone.'
          : 'Nothing more will be erased by age.'
      }
      action={save}
      submit={erases ? 'Save and erase' : 'Save'}
      danger={erases}
      onClose={onClose}
    >
      {rejected_shares > 0 && (
        <Notice tone="warn">{`The text of ${count(rejected_shares, 'rejected share')} is erased too.`}</Notice>
      )}
      <Affected
        title={`${count(item_count, 'item')} to erase now`}
        items={items}
        total={item_count}
        none="No item is due yet"
      />
    </FormDialog>
  );
}
