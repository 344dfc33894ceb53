import type { Transfer } from '@/api/types';
import { count } from '@/lib/text';

export const memoryCount = ({ beliefs, events }: NonNullable<Transfer['travels']>) =>
  `${count(beliefs, 'belief')} and ${count(events, 'event')}`;

/** For the source's captain: the qualifications and skills that go with the agent, or stay. */
export function abilityFacts({ abilities }: Transfer): Record<string, string> {
  if (!abilities) return {};
  const verb = abilities.travel ? 'travel' : 'stay';
  return {
    [`Qualifications that ${verb}`]: abilities.qualifications.join(', '),
    [`Skills that ${verb}`]: abilities.skills.join(', '),
  };
}
