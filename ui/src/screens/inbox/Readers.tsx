import { useState } from 'react';
import type { InboxShare } from '@/api/types';
import { Choices } from '@/components/Fields';
import { Facts, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { count, listed, visible } from '@/lib/text';
import type { Deciding } from './DecisionBar';

/** Who reads a share that lands in a team's workspace. `deciding` is present where the person may still choose. */
export function Readers({ share, deciding }: { share: InboxShare; deciding?: Deciding }) {
  const { readers, recipient_id, workspace, status } = share;
  const [first] = useState(readers);
  if (readers.length < 2) return null;
  const team = visible(`The team of ${workspace}`);
  if (!deciding) {
    return (
      <Section title={status === 'pending' ? 'Who will read it' : 'Who reads it'}>
        <Facts of={{ [team]: readers.join(', ') }} />
      </Section>
    );
  }
  const joined = readers.filter((name) => !first.includes(name));
  return (
    <>
      <Choices
        label="Who will read it"
        options={[
          { value: 'team', label: `${team}: ${count(readers.length, 'agent')}`, hint: readers.join(', ') },
          {
            value: 'alone',
            label: `Only ${recipient_id}`,
            hint: 'The sender chose the workspace. You choose the readers.',
          },
        ]}
        value={deciding.readersOf(share).length > 1 ? 'team' : 'alone'}
        onChange={(chosen) => deciding.onAlone(chosen === 'alone')}
      />
      {joined.length > 0 && <Notice tone="warn">{`${listed(joined)} joined the team while you were reading.`}</Notice>}
    </>
  );
}
