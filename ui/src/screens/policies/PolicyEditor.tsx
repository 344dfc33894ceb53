import { History, Plus } from 'lucide-react';
import { useState } from 'react';
import { useAllTeams } from '@/api/all';
import { ok } from '@/api/client';
import { ApiError } from '@/api/errors';
import { useAction, useGet } from '@/api/hooks';
import type { Direction, Policy, Rule } from '@/api/types';
import { Button } from '@/components/Button';
import { Dialog, FormDialog, Opener } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Notice } from '@/components/States';
import { useEditor } from '@/components/useEditor';
import { listed, optional } from '@/lib/text';
import { DIRECTIONS } from '@/parts/policies/wording';
import { Replay } from './Replay';
import { RuleForms } from './RuleForms';
import { draftOf, NEW_RULE, ruleOf, rulePart } from './rules';
import { useAnalysis } from './useAnalysis';

interface Props {
  direction: Direction;
  policy?: Policy;
  firstRule?: Rule;
  workspace?: string;
  /** Someone has deleted `policy` since it was opened. */
  deleted?: boolean;
  /** Gets the policy's id once it is saved. */
  onClose: (id?: string) => void;
}

const LEADS: Record<Direction, string> = {
  in: 'It runs on shares that arrive from now on. A share that no rule decides waits for a person.',
  out: 'It runs on shares for other ships from now on, and on those that are held. It judges all that would leave, support included.',
};

const isGone = (error: Error | null) => error instanceof ApiError && error.code === 'not_found';

/** Edits the policy that was open when it began, even if that is deleted or another row is selected meanwhile. */
export function EditPolicy({ policy, onClose }: Pick<Props, 'policy' | 'onClose'>) {
  const [opened, setOpened] = useState(policy);
  const isOwnRow = policy && policy.policy_id === (opened ?? policy).policy_id;
  if (isOwnRow && policy !== opened) setOpened(policy);
  const path = { id: opened?.policy_id ?? '' };
  const read = useGet('/v1/federation/policies/{id}', { path }, { enabled: Boolean(opened) });
  // A ship's rename changes a policy but not its version, so an earlier visit's reply could pass for the newest.
  const newest = read.isFetchedAfterMount ? read.data : undefined;
  const current = newest && opened && newest.version >= opened.version ? newest : opened;
  return (
    current && (
      <PolicyEditor direction={current.direction} policy={current} deleted={isGone(read.error)} onClose={onClose} />
    )
  );
}

function formOf({ direction, policy, firstRule, workspace }: Omit<Props, 'onClose'>) {
  const rules = policy?.rules ?? [firstRule ?? NEW_RULE];
  const party = firstRule?.match?.peer_pattern ?? 'anyone';
  return {
    name: policy?.name ?? (firstRule ? `${direction === 'in' ? 'From' : 'To'} ${party}` : ''),
    priority: String(policy?.priority ?? 100),
    workspace: policy?.workspace ?? workspace ?? '',
    scope: policy?.scope ?? '',
    rules: rules.map((rule, place) => draftOf(rule, place, policy?.ships)),
  };
}

export function PolicyEditor({ direction, policy, firstRule, workspace, deleted, onClose }: Props) {
  const { values, set, bind, version, clash } = useEditor(
    formOf({ direction, policy, firstRule, workspace }),
    policy?.version,
    {
      name: 'Name',
      priority: 'Priority',
      workspace: 'Workspace',
      scope: 'Scope',
      rules: (within) => rulePart(policy?.rules ?? [], direction, within),
    },
  );
  const { rules } = values;
  const inForce = deleted ? undefined : policy;
  const body = {
    name: values.name.trim(),
    direction,
    priority: Number(values.priority),
    workspace: optional(values.workspace) ?? null,
    scope: optional(values.scope) ?? null,
    rules: rules.map(ruleOf),
    ships: rules.flatMap(({ ship }) => ship ?? []),
    version: inForce && version,
  };
  const team = useAllTeams().data?.find(({ name }) => direction === 'in' && name === body.workspace);
  const save = useAction(
    (api) =>
      ok(
        inForce
          ? api.PUT('/v1/federation/policies/{id}', { params: { path: { id: inForce.policy_id } }, body })
          : api.POST('/v1/federation/policies', { body }),
      ),
    { onDone: (saved) => onClose(saved.policy_id) },
  );

  function setRules(edited: typeof rules) {
    // An error names its rule by place, which may no longer be that rule's.
    if (edited.some((rule, place) => rule.key !== rules[place]?.key)) save.reset();
    set({ rules: edited });
  }
  const addRule = () => setRules([...rules, draftOf(NEW_RULE, Math.max(...rules.map(({ key }) => key)) + 1)]);

  const draft = { ...body, name: body.name || undefined, policy_id: inForce?.policy_id };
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
      title={policy ? `Edit ${policy.name}` : `New ${DIRECTIONS[direction].toLowerCase()} policy`}
      lead={LEADS[direction]}
      action={deleted && isGone(save.error) ? { ...save, error: null } : save}
      clash={clash}
      submit={inForce ? `Save as version ${inForce.version + 1}` : deleted ? 'Save as a new policy' : 'Save policy'}
      blocked={!body.name && 'Give the policy a name first'}
      onClose={() => onClose()}
    >
      {deleted && (
        <Notice tone="warn" title="This policy was deleted while you were editing">
          <span role="status">Your draft is still here. Saving it puts these rules in force as a new policy.</span>
        </Notice>
      )}
      <div className="policy-fields">
        <Input label="Name" {...bind('name')} />
        <Input label="Priority" type="number" required step={1} hint="Lower runs first." {...bind('priority')} />
        <Input
          label="Workspace"
          placeholder="Every"
          hint={team && `Its team reads what this accepts: ${listed(team.agents)}.`}
          {...bind('workspace')}
        />
        <Input label="Scope" placeholder="Every" {...bind('scope')} />
      </div>
      <RuleForms direction={direction} value={rules} onChange={setRules} analysis={analysis} />
      <div>
        <Button icon={Plus} onClick={addRule}>
          Add a rule
        </Button>
      </div>
    </FormDialog>
  );
}
