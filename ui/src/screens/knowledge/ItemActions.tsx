import { Eraser, PenLine, Send, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { useAllAgents } from '@/api/all';
import type { ItemRecord, Withdrawn } from '@/api/types';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { Opener } from '@/components/Dialog';
import { EraseDialog } from '@/parts/items/EraseDialog';
import { headline } from '@/parts/items/headline';
import { CorrectDialog } from './CorrectDialog';
import { RetractDialog } from './RetractDialog';
import { ShareDialog } from './ShareDialog';

/** A recall or an erasure here leaves the belief's other copies standing, so it can still be retracted. */
export const canRetract = (item: ItemRecord, withdrawals: Withdrawn[] | undefined) =>
  item.kind === 'belief' &&
  (item.status === 'active' || withdrawals?.every(({ cause }) => cause !== 'retracted' && cause !== 'replaced'));

export function ItemActions({ item, retractable }: { item: ItemRecord; retractable?: boolean }) {
  const { id, status } = item;
  const agent = useAllAgents().data?.find(({ did }) => did === item.agent_did);
  const away = agent && agent.status !== 'active' && `${agent.name} is ${agent.status}`;
  // The dialog outlasts its button, which goes with the old belief's standing.
  const [correcting, setCorrecting] = useState(false);
  return (
    <>
      {status !== 'erased' && (
        <Opener
          icon={Eraser}
          dialog={(close) => <EraseDialog of="item" id={id} text={headline(item)} onClose={close} />}
        >
          Erase…
        </Opener>
      )}
      {retractable && (
        <Opener icon={Undo2} dialog={(close) => <RetractDialog item={item} onClose={close} />}>
          Retract…
        </Opener>
      )}
      {status === 'recalled' && (
        <Confirm
          harmless
          compact={false}
          verb="Readmit"
          title={`Let this ${item.kind} stand again?`}
          effect={`${item.agent} is told, and can use it again. Ships that were told of the recall keep their copies withdrawn.`}
          call={(api) => api.POST('/v1/items/{id}/readmit', { params: { path: { id } } })}
        />
      )}
      {status === 'active' && item.kind === 'belief' && !item.foreign_origin && (
        <Button icon={PenLine} aria-haspopup="dialog" blocked={away} onClick={() => setCorrecting(true)}>
          Correct…
        </Button>
      )}
      {correcting && <CorrectDialog item={item} onClose={() => setCorrecting(false)} />}
      {status !== 'erased' && (
        <Opener
          look="primary"
          icon={Send}
          blocked={status === 'active' ? away : `It was ${status}`}
          dialog={(close) => <ShareDialog items={[item]} onClose={close} />}
        >
          Share…
        </Opener>
      )}
    </>
  );
}
