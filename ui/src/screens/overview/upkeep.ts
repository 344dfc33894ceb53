// What a captain must mend for the ship to work whole, and to outlive its computer.
import { Archive, BellOff, Bot, PowerOff, Stamp, User } from 'lucide-react';
import type { Overview } from '@/api/types';
import { count, listed } from '@/lib/text';
import { ago, DAY, moment, since } from '@/lib/time';
import { causeOf, PARTS_OFF } from '@/parts/network/partsOff';
import type { Matter } from './matter';

const OLD_BACKUP = 7 * DAY;

export const partsOff = ({ parts_off }: Overview): Matter[] =>
  parts_off.map((off) => ({
    icon: PowerOff,
    tone: 'warn',
    title: PARTS_OFF[off.part].title,
    note: causeOf(off),
    step: 'Open Settings',
    place: { screen: 'settings', tab: PARTS_OFF[off.part].tab },
  }));

export const voidTokens = ({ agents_needing_tokens: agents, crew_needing_tokens: crew }: Overview) =>
  [
    agents.length > 0 && {
      icon: Bot,
      title: `${count(agents.length, 'agent needs', 'agents need')} a new token`,
      note: `A recovery or restore shut out ${listed(agents)}.`,
      step: 'Give tokens',
      place: { screen: 'agents', id: agents[0] },
    },
    crew.length > 0 && {
      icon: User,
      title: `${count(crew.length, 'crew member needs', 'crew members need')} a new invite`,
      note: `A recovery or restore shut out ${listed(crew)}.`,
      step: 'Open the crew',
      place: { screen: 'access', tab: 'crew' },
    },
  ] satisfies (Matter | false)[];

export function failingStamps({ anchor_problem, anchor_failing_since }: Overview): Matter | false {
  if (!anchor_problem) return false;
  return {
    icon: Stamp,
    title: `Time stamps have been failing${anchor_failing_since ? ` since ${moment(anchor_failing_since)}` : ''}`,
    note: anchor_problem,
    step: 'Check the authority',
    place: { screen: 'settings', tab: 'stamps' },
  };
}

export function failingAlerts({ alert_problem }: Overview): Matter | false {
  if (!alert_problem) return false;
  return {
    icon: BellOff,
    title: 'The last alert did not arrive',
    note: alert_problem,
    step: 'Check the URL',
    place: { screen: 'settings', tab: 'alerts' },
  };
}

export function lackingBackup({ backup_predates_kit, backup_problem, last_backup_at }: Overview): Matter | false {
  const matter = (title: string, note = 'The kit alone cannot bring back its records.'): Matter => ({
    icon: Archive,
    title,
    note,
    step: 'Back up',
    place: { screen: 'settings', tab: 'backups' },
  });
  if (backup_problem) return matter('The last scheduled backup failed', backup_problem);
  if (backup_predates_kit) return matter('The new kit has no backup yet', 'Older backups restore only with both kits.');
  if (!last_backup_at) return matter('The ship has no backup');
  return since(last_backup_at) > OLD_BACKUP && matter(`The last backup was made ${ago(last_backup_at)}`);
}
