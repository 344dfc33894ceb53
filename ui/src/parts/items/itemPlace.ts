import type { Place } from '@/context/navigation';

/** Where one of our items is shown, when only its id is known. */
export const itemPlace = (id: string): Place => ({
  screen: 'knowledge',
  tab: id.startsWith('evt_') ? 'events' : 'beliefs',
  id,
});
