import { useAllAgents } from '@/api/all';
import { Checkboxes, Choices } from '@/components/Fields';

const SIGHTS = [
  { value: 'all', label: 'All our agents', hint: 'Those aboard now, and any that come later.' },
  {
    value: 'chosen',
    label: 'Only chosen agents',
    hint: 'The others cannot exchange shares with it, and their held shares for it are cancelled. It cannot fetch our ledger.',
  },
] as const;

export const SIGHT_LABEL = 'It can see';

interface Props {
  member: string;
  /** Names, or null for all. */
  value: string[] | null;
  onChange: (names: string[] | null) => void;
}

/** Which of our agents a peer sees. */
export function VisibleAgents({ member, value, onChange }: Props) {
  const agents = useAllAgents();
  const isReading = !agents.isFetchedAfterMount;
  const aboard = (agents.data ?? [])
    .filter(({ status }) => status !== 'departed' && status !== 'retired')
    .map(({ name }) => name);
  const options = [...new Set([...aboard, ...(value ?? [])])].map((name) => ({ value: name, label: name }));
  return (
    <>
      {/* Choosing starts from everyone aboard, so an old or missing list would hide agents unasked. */}
      <div inert={isReading} aria-busy={isReading}>
        <Choices
          label={SIGHT_LABEL}
          options={SIGHTS}
          value={value ? 'chosen' : 'all'}
          onChange={(sight) => onChange(sight === 'all' ? null : aboard)}
        />
      </div>
      {value && (
        <Checkboxes
          label={options.length ? 'Visible agents' : 'Visible agents: there are none yet'}
          {...{ member, options, value, onChange }}
        />
      )}
    </>
  );
}
