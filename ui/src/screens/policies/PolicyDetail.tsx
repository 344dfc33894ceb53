import { Download, Minus, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { announceSaved, useAction, useGet, useList } from '@/api/hooks';
import { saveText } from '@/api/shell';
import type { Policy, PolicyVersion } from '@/api/types';
import { Button } from '@/components/Button';
import { Id, RawJson } from '@/components/Copy';
import { FormDialog, Opener } from '@/components/Dialog';
import { Detail, Link, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Loaded, Notice } from '@/components/States';
import { useDialog, useNavigation } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { useFolded } from '@/lib/hooks';
import { dotted, fileName, pretty, shorten } from '@/lib/text';
import { moment } from '@/lib/time';
import { RuleList } from '@/parts/policies/RuleList';
import { DIRECTIONS } from '@/parts/policies/wording';
import { Replay } from './Replay';
import { policyLines, portable, reachOf } from './rules';
import { useAnalysis } from './useAnalysis';

/** Built from the versions, which outlive a deleted policy that receipts still name. */
export function PolicyDetail({ id }: { id: string }) {
  const dialog = useDialog();
  const history = useList('/v1/federation/policies/{id}/versions', (page) => page.versions, { path: { id } });
  const inForce = history.data?.[0]?.deleted === false;
  const ships = useGet('/v1/federation/policies/{id}', { path: { id } }, { enabled: inForce }).data?.ships;
  const save = useAction(
    (_, policy: PolicyVersion) => saveText(`${fileName(policy.name)}.json`, pretty(portable(policy, ships))),
    {
      onDone: announceSaved,
      toastErrors: true,
    },
  );

  return (
    <Loaded from={history}>
      {(versions) => {
        const [policy] = versions;
        return (
          policy && (
            <Detail
              title={policy.name}
              lead={dotted(
                `Version ${policy.version}`,
                DIRECTIONS[policy.direction].toLowerCase(),
                `priority ${policy.priority}`,
                reachOf(policy),
              )}
              actions={
                <>
                  <Id value={id} />
                  <RawJson title="Policy" value={policy} />
                </>
              }
              footer={
                <>
                  <Button icon={Download} onClick={() => save.mutate(policy)}>
                    Export
                  </Button>
                  {!policy.deleted && (
                    <CaptainOnly>
                      <Opener icon={Trash2} dialog={(close) => <DeletePolicy policy={policy} onClose={close} />}>
                        Delete…
                      </Opener>
                      <Button look="primary" icon={Pencil} onClick={() => dialog.open('edit')}>
                        Edit
                      </Button>
                    </CaptainOnly>
                  )}
                </>
              }
            >
              {policy.deleted && <Notice>This policy was deleted. It is kept because receipts name it.</Notice>}
              <Section title="Rules, in order">
                {policy.deleted ? (
                  <RuleList rules={policy.rules} direction={policy.direction} />
                ) : (
                  <RulesInForce policy={policy} ships={ships} />
                )}
              </Section>
              <Section title="Versions">
                <Versions versions={versions} ships={policy.deleted ? undefined : ships} more={history.more} />
              </Section>
            </Detail>
          )
        );
      }}
    </Loaded>
  );
}

function RulesInForce({ policy, ships }: { policy: PolicyVersion; ships?: Policy['ships'] }) {
  return (
    <RuleList
      rules={policy.rules}
      direction={policy.direction}
      ships={ships}
      analysis={useAnalysis(portable(policy, ships))}
    />
  );
}

interface VersionsProps {
  versions: PolicyVersion[];
  /** Whom the newest version's patterns mean. The ship keeps this for no older one. */
  ships?: Policy['ships'];
  more?: () => void;
}

function Versions({ versions, ships, more }: VersionsProps) {
  const { folded, unfold } = useFolded(versions.length);
  // A version is shown by what it changed, so the last of a page waits for the next page.
  const shown = versions.slice(0, versions.length - (folded || (more ? 1 : 0)));
  const earlier = versions[shown.length]?.version;
  return (
    <ol className="card rows">
      {shown.map((version, place) => (
        <VersionChanges
          key={version.version}
          version={version}
          before={versions[place + 1]}
          ships={place === 0 ? ships : undefined}
        />
      ))}
      {earlier !== undefined && (
        <li className="small">
          <Link onClick={folded || !more ? unfold : more}>{`Show earlier versions (${earlier})`}</Link>
        </li>
      )}
    </ol>
  );
}

function VersionChanges({
  version,
  before,
  ships,
}: {
  version: PolicyVersion;
  before?: PolicyVersion;
  ships?: Policy['ships'];
}) {
  const [old, now] = [policyLines(before ?? version), policyLines(version)];
  const changes = [
    ...old.filter((line) => !now.includes(line)).map((line) => ({ line, Icon: Minus, Tag: 'del' as const })),
    ...now.filter((line) => !old.includes(line)).map((line) => ({ line, Icon: Plus, Tag: 'ins' as const })),
  ];
  const deed = version.deleted ? 'Deleted' : before ? 'Changed' : 'Written';
  return (
    <li>
      <strong>Version {version.version}</strong>{' '}
      <span className="small">
        {deed} by <Plain>{version.updated_by}</Plain>, {moment(version.updated_at)}
      </span>
      {changes.map(({ line, Icon, Tag }) => (
        <Tag key={line} className="row change">
          <Icon role="img" aria-label={Tag === 'del' ? 'Removed' : 'Added'} /> <Plain>{line}</Plain>
        </Tag>
      ))}
      {deed === 'Changed' && !changes.length && <SameWording version={version} ships={ships} />}
    </li>
  );
}

/** A version can differ from the last in nothing but the ship that a name means. */
function SameWording({ version, ships = [] }: { version: PolicyVersion; ships?: Policy['ships'] }) {
  const namesShip = version.rules.some(({ match }) => match?.peer_pattern?.includes('@'));
  const sentences = [
    'The wording is the same.',
    ...(namesShip ? ['A rule may have been pointed at another ship of the same name.'] : []),
    ...ships.map(({ pattern, did }) => `${pattern} now means ${shorten(did)}.`),
  ];
  return (
    <p className="small">
      <Plain>{sentences.join(' ')}</Plain>
    </p>
  );
}

function DeletePolicy({ policy: now, onClose }: { policy: PolicyVersion; onClose: () => void }) {
  const [policy] = useState(now);
  const { move } = useNavigation();
  const remove = useAction(
    (api) => ok(api.DELETE('/v1/federation/policies/{id}', { params: { path: { id: policy.policy_id } } })),
    {
      onDone: () => move({ id: undefined }),
    },
  );
  return (
    <FormDialog
      title={`Delete ${policy.name}?`}
      lead="These rules stop running on new shares. Past decisions and versions stay."
      action={remove}
      submit="Delete"
      danger
      outdated={now.version !== policy.version && `${now.updated_by} made version ${now.version}.`}
      onClose={onClose}
    >
      <RuleList rules={policy.rules} direction={policy.direction} />
      <Replay trial={{ policy: portable(policy), delete: true }} />
    </FormDialog>
  );
}
