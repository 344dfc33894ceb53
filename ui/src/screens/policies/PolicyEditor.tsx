import { History, Plus } from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import type { Policy, Rule } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog, FormDialog, Opener } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { useAnalysis } from './Reach';
import { Replay } from './Replay';
import { RuleForms } from './RuleForms';
import { draftOf, ruleOf } from './rules';

interface Props {
  policy?: Policy;
  firstRule?: Rule;
  /** Gets the policy's id once it is saved. */
  onClose: (id?: string) => void;
}

export function PolicyEditor({ policy, firstRule, onClose }: Props) {
  const { values, set, bind } = useForm({
    name: policy?.name ?? (firstRule ? `From ${firstRule.match?.peer_pattern ?? 'anyone'}` : ''),
    priority: String(policy?.priority ?? 100),
    workspace: policy?.workspace ?? '',
    scope: policy?.scope ?? '',
    rules: policy?.rules.map(draftOf) ?? [draftOf(firstRule)],
  });
  const body = {
    name: values.name.trim(),
    priority: Number(values.priority),
    workspace: optional(values.workspace) ?? null,
    scope: optional(values.scope) ?? null,
    rules: values.rules.map(ruleOf),
  };
  const save = useAction(
    (api) =>
      ok(
        policy
          ? api.PUT('/v1/federation/policies/{id}', { params: { path: { id: policy.policy_id } }, body })
          : api.POST('/v1/federation/policies', { body }),
      ),
    { onDone: (saved) => onClose(saved.policy_id) },
  );

  const draft = { ...body, name: body.name || undefined, policy_id: policy?.policy_id };
  const analysis = useAnalysis(draft);

  return (
    <FormDialog
      extra={
        <Opener
          icon={History}
          dialog={(close) => (
            <Dialog wide title="The draft on past shares" lead="Nothing is saved or decided by this." onClose={close}>
              <Replay trial={{ policy: draft }} />
            </Dialog>
          )}
        >
          Try on past shares
        </Opener>
      }
      wide
      title={policy ? `Edit ${policy.name}` : 'New policy'}
      lead="It runs on shares that arrive from now on. A share that no rule decides waits for a person."
      action={save}
      submit={policy ? `Save as version ${policy.version + 1}` : 'Save policy'}
      blocked={!body.name && 'Give the policy a name first'}
      onClose={() => onClose()}
    >
      <div className="policy-fields">
        <Input label="Name" {...bind('name')} />
        <Input label="Priority" type="number" required step={1} hint="Lower runs first." {...bind('priority')} />
        <Input label="Workspace" placeholder="Every" {...bind('workspace')} />
        <Input label="Scope" placeholder="Every" {...bind('scope')} />
      </div>
      <RuleForms {...bind('rules')} analysis={analysis} />
      <div>
        <Button icon={Plus} onClick={() => set({ rules: [...values.rules, draftOf()] })}>
          Add a rule
        </Button>
      </div>
    </FormDialog>
  );
}
