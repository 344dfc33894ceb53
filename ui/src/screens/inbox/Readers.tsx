import type { InboxShare } from '@/api/types';
import { Choices } from '@/components/Fields';
import { Facts, Section } from '@/components/Layout';
import { count, visible } from '@/lib/text';

interface Props {
  share: InboxShare;
  /** Present where the person may still choose. */
  choice?: { alone: boolean; onChange: (alone: boolean) => void };
}

/** Who reads a share that lands in a team's workspace. Any other is read by its recipient alone. */
export function Readers({ share: { readers, recipient_id, workspace, status }, choice }: Props) {
  if (readers.length < 2) return null;
  const team = visible(`The team of ${workspace}`);
  if (!choice) {
    return (
      <Section title={status === 'pending' ? 'Who will read it' : 'Who reads it'}>
        <Facts of={{ [team]: readers.join(', ') }} />
      </Section>
    );
  }
  return (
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
      value={choice.alone ? 'alone' : 'team'}
      onChange={(chosen) => choice.onChange(chosen === 'alone')}
    />
  );
}
