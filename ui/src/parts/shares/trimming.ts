import type { SharedItem, SharePreview } from '@/api/types';
import { isOwnSecret } from '@/parts/findings/gravity';

/** The items that a person has ticked to withhold, and what the ship says would then leave. */
export interface Trimming {
  withheld: string[];
  onChange: (withheld: string[]) => void;
  canWithhold: (item: SharedItem) => boolean;
  /** Absent until the ship has answered for these very ticks. */
  preview: SharePreview | undefined;
}

/** Tells which items would stay aboard: the ticked ones, and those that only they rest on. */
export function staying({ withheld, preview }: Trimming): (id: string) => boolean {
  const isWhole = preview && preview.items.length === preview.item_count;
  const leaving = isWhole && new Set(preview.items.filter((item) => !item.withheld).map(({ id }) => id));
  return (id) => withheld.includes(id) || (leaving ? !leaving.has(id) : false);
}

/** Why nobody could let it go as it is. The ship's own sentence about its secrets lists bare ids. */
export const obstacleOf = ({ findings, cannot_release }: SharePreview) =>
  findings.some(isOwnSecret) ? 'It holds one of this ship’s own secrets, which never leave.' : cannot_release;
