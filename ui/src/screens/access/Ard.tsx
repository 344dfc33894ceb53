import { Library, Plus, X } from 'lucide-react';
import { useAllAgents, useAllObjects } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { FormDialog, Opener } from '@/components/Dialog';
import { Checkbox, Checkboxes, Group, Input } from '@/components/Fields';
import { Line, Section } from '@/components/Layout';
import { Rows } from '@/components/Rows';
import { Loaded } from '@/components/States';
import { useEditor } from '@/components/useEditor';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { count, dotted } from '@/lib/text';
import { date } from '@/lib/time';
import { useActiveAgents } from '@/parts/agents/useActiveAgents';
import { BrowseCatalog, Signature } from './BrowseCatalog';
import { Add, Protocol, useObjectOptions } from './shared';

export function Ard() {
  const dialog = useDialog();
  const adoptions = useList('/v1/ard/adoptions', (page) => page.adoptions);
  return (
    <Loaded from={useGet('/v1/ard')}>
      {(ard) => (
        <>
          <Protocol
            name="ARD"
            enabled={ard.enabled}
            note={
              ard.enabled
                ? dotted(
                    count(ard.agents.length, 'agent'),
                    count(ard.objects.length, 'tool'),
                    count(ard.resources.length, 'resource'),
                    ard.catalog_url,
                  )
                : 'Publishes a signed catalog of the agents, tools and resources that you choose.'
            }
          />
          <Section title="Adopted from other catalogs" aside={<Add dialog="browse">Browse a catalog</Add>}>
            <Rows list={adoptions} none={['Nothing adopted', 'Browse a peer’s catalog, or any other by its address.']}>
              {({ number, display_name, catalog, verdict, status, adopted_by, adopted_at }) => (
                <Line
                  key={number}
                  icon={Library}
                  title={display_name}
                  note={dotted(catalog, `approved by ${adopted_by}, ${date(adopted_at)}`)}
                >
                  <Signature verdict={verdict} />
                  <span className="fixed">
                    {status === 'changed' ? <Badge tone="warn">Changed</Badge> : <Badge>On probation</Badge>}
                  </span>
                  <CaptainOnly>
                    {status === 'changed' && (
                      <Opener compact dialog={(close) => <BrowseCatalog url={catalog} onClose={close} />}>
                        Review…
                      </Opener>
                    )}
                    <Confirm
                      verb="Give up"
                      title={`Give up ${display_name}?`}
                      effect="Any objects that came with it are removed, and their grants end."
                      call={(api) => api.DELETE('/v1/ard/adoptions/{number}', { params: { path: { number } } })}
                    />
                  </CaptainOnly>
                </Line>
              )}
            </Rows>
          </Section>
          {dialog.name === 'publish' && <Publish ard={ard} onClose={dialog.close} />}
          {dialog.name === 'browse' && <BrowseCatalog onClose={dialog.close} />}
        </>
      )}
    </Loaded>
  );
}

const RESOURCE_FIELDS = { key: 'Name', media_type: 'Media type', url: 'Address' };

function Publish({ ard, onClose }: { ard: Reply<'/v1/ard'>; onClose: () => void }) {
  const [objects, agents] = [useObjectOptions(), useActiveAgents()];
  const { values, set, bind, version, clash } = useEditor(
    {
      enabled: true,
      objects: ard.objects,
      agents: ard.agents,
      resources: ard.resources,
    },
    ard.version,
    {
      enabled: 'Serve the catalog',
      objects: 'Tools',
      agents: 'Agents',
      resources: ([place]) => (place ? `Resource ${Number(place) + 1}` : 'All the resources'),
    },
  );
  const { resources } = values;
  const body = {
    ...values,
    version,
    objects: values.objects.filter((key) => objects.some(({ value }) => value === key)),
  };
  const save = useAction((api) => ok(api.PUT('/v1/ard', { body })), { onDone: onClose });
  return (
    <FormDialog
      wide
      title="Publish a catalog"
      choices={[useAllObjects(), useAllAgents()]}
      lead="Anyone can read it. It also holds the A2A card when A2A is on. A listing grants no use."
      action={save}
      clash={clash}
      submit={values.enabled ? 'Publish' : 'Turn off'}
      onClose={onClose}
    >
      {ard.enabled && <Checkbox label="Serve the catalog" {...bind('enabled')} />}
      <Checkboxes label="Tools" options={objects} {...bind('objects')} />
      {agents.length > 0 && <Checkboxes label="Agents, with their skills" options={agents} {...bind('agents')} />}
      <Group label="Resources" member="resources" value={resources}>
        {resources.map((resource, place) => (
          <div key={place} className="row">
            {Object.entries(RESOURCE_FIELDS).map(([member, label]) => (
              <Input
                key={member}
                bare
                required
                label={`${label} of resource ${place + 1}`}
                placeholder={label}
                value={resource[member as keyof typeof RESOURCE_FIELDS]}
                onChange={(text) => set({ resources: resources.with(place, { ...resource, [member]: text }) })}
              />
            ))}
            <Button
              look="quiet"
              icon={X}
              label={`Remove resource ${place + 1}`}
              onClick={() => set({ resources: resources.toSpliced(place, 1) })}
            />
          </div>
        ))}
        <div>
          <Button
            compact
            icon={Plus}
            onClick={() => set({ resources: [...resources, { key: '', media_type: '', url: '' }] })}
          >
            Add a resource
          </Button>
        </div>
      </Group>
    </FormDialog>
  );
}
