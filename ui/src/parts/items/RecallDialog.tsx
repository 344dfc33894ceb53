import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet, useLiveRead } from '@/api/hooks';
import type { Body } from '@/api/types';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Loaded, Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { count, optional } from '@/lib/text';
import { toast } from '@/lib/toast';
import { Affected } from './Affected';

export function RecallDialog({
  what,
  source,
  onClose,
}: {
  onClose: () => void;
  what: string;
  source: Body<'/v1/recalls'>;
}) {
  const { captain } = useShip();
  const [reason, setReason] = useState('');
  const preview = useLiveRead(['recall', source], (api) => api.POST('/v1/recalls/preview', { body: source }));
  const recall = useAction((api) => ok(api.POST('/v1/recalls', { body: { ...source, reason: optional(reason) } })), {
    onDone: ({ item_count }) => {
      toast(`Recalled ${count(item_count, 'item')}`);
      onClose();
    },
  });
  return (
    <FormDialog
      wide
      title={`Recall all that came from ${what}?`}
      lead="The agents that hold it are told in their feeds. A captain can readmit an item here later, but not on ships that we passed it to."
      action={recall}
      submit="Recall"
      danger
      blocked={!preview.data?.item_count && 'There is nothing to recall'}
      onClose={onClose}
    >
      <Input label="Reason" member="reason" placeholder="Agents will see it" value={reason} onChange={setReason} />
      <Loaded from={preview}>
        {({ items, item_count, resting, resting_count, pending_shares }) => (
          <>
            {!recall.isPending && <Moved total={item_count} />}
            {!captain && source.share_id && !recall.isPending && (
              <LetInBefore id={source.share_id} recalled={item_count} />
            )}
            {pending_shares > 0 && (
              <Notice tone="warn">{`The inbox still holds ${count(pending_shares, 'waiting share')} from there, which a recall leaves alone. Block the peer so that none can be accepted.`}</Notice>
            )}
            <Affected
              title={`${count(item_count, 'item')} to recall`}
              items={items}
              total={item_count}
              none={captain ? 'The ship holds nothing from there' : 'Nothing from there is yours to recall'}
            />
            {resting_count > 0 && (
              <Affected
                title={`${count(resting_count, 'belief')} resting on them: these stay, and their agents are told`}
                items={resting}
                total={resting_count}
              />
            )}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

/** A reviewer's recall passes over the items of a share that a rule or another person had let in first. */
function LetInBefore({ id, recalled }: { id: string; recalled: number }) {
  return (
    <Loaded from={useGet('/v1/federation/inbox/{id}', { path: { id } })}>
      {({ items }) => {
        const standing = items.filter((item) => item.local_id && !item.withheld && !item.withdrawal).length - recalled;
        const [were, them] = standing === 1 ? ['It was', 'it'] : ['They were', 'them'];
        return (
          standing > 0 && (
            <Notice tone="warn" title={count(standing, 'item still stands', 'items still stand')}>
              {`${were} let in before, by a rule or another person. A captain can recall ${them}.`}
            </Notice>
          )
        );
      }}
    </Loaded>
  );
}

/** A recall takes all that is there when it is sent, so a count that has moved must not pass for the one first read. */
function Moved({ total }: { total: number }) {
  const [first] = useState(total);
  return (
    total !== first && (
      <Notice tone="warn">
        <span role="status">{`It was ${count(first, 'item')} when you opened this, and is ${total.toLocaleString('en')} now.`}</span>
      </Notice>
    )
  );
}
