import { Play, Route, Ship } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Ago } from '@/components/Ago';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Id } from '@/components/Copy';
import { Detail, Section, Split, Step } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty, Notice } from '@/components/States';
import { VirtualList } from '@/components/VirtualList';
import { useDialog, useSelection } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';
import { shorten } from '@/lib/text';
import { moment } from '@/lib/time';
import { SendIntent } from '@/parts/objects/SendIntent';
import { FleetMap } from './FleetMap';

type Intent = Reply<'/v1/intents'>['intents'][number];

export function Intents({ tabs }: { tabs: ReactNode }) {
  const dialog = useDialog();
  const list = useList('/v1/intents', (page) => page.intents);
  const selection = useSelection(list, (intent) => intent.intent_id);
  const selected = list.data?.find(({ intent_id }) => intent_id === selection.selected);
  const run = (
    <CaptainOnly>
      <Button icon={Play} onClick={() => dialog.open('run')}>
        Run an object
      </Button>
    </CaptainOnly>
  );
  return (
    <Split title="Fleet" tools={tabs} actions={run} detail={selected && <IntentDetail intent={selected} />}>
      <VirtualList
        label="Intents"
        rowHeight={62}
        {...selection}
        empty={
          <Empty
            icon={Route}
            title="No intents yet"
            text="An intent asks for an object to be run, here or on a ship that has granted it to us."
          >
            {run}
          </Empty>
        }
      >
        {(intent) => (
          <>
            <div className="row">
              <strong className="grow clip">
                <Plain>{intent.object}</Plain>
              </strong>
              <Status value={intent.status} />
            </div>
            <div className="row">
              <span className="small grow clip">
                For <Plain>{intent.asked_by}</Plain>
              </span>
              <Ago time={intent.started_at} />
            </div>
          </>
        )}
      </VirtualList>
      {dialog.name === 'run' && <SendIntent onClose={dialog.close} />}
    </Split>
  );
}

function IntentDetail({ intent }: { intent: Intent }) {
  const { path, path_names, status } = intent;
  const ran = status === 'done' || status === 'failed';
  const lastStep = intent.outside_agent ? `Passed it to the outside agent ${intent.outside_agent}` : 'Ran it';
  return (
    <Detail
      title={`${intent.object} for ${intent.asked_by}`}
      lead={moment(intent.started_at)}
      actions={
        <>
          <Status value={status} />
          <Id value={intent.intent_id} />
        </>
      }
    >
      {intent.reason && <Notice>{intent.reason}</Notice>}
      <FleetMap marked={path} />
      {path.length > 0 && (
        <Section title={ran ? 'Its path' : 'Ships that saw it'}>
          <ol className="steps card padded">
            {path.map((did, hop) => {
              const name = path_names[hop] ?? did;
              return (
                <Step
                  key={hop}
                  icon={ran && hop === path.length - 1 ? Play : Ship}
                  title={name === did ? `A ship that we do not know (${shorten(did)})` : name}
                  note={ran && (hop === path.length - 1 ? lastStep : hop === 0 ? 'Asked' : 'Relayed it')}
                >
                  <Id value={did} />
                </Step>
              );
            })}
          </ol>
        </Section>
      )}
    </Detail>
  );
}
