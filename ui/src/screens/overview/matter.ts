import type { LucideIcon } from 'lucide-react';
import type { Place } from '@/context/navigation';

/** Something that needs attention, and the step that leads to it. */
export interface Matter {
  icon: LucideIcon;
  tone?: 'bad' | 'warn';
  title: string;
  note?: string;
  step: string;
  place: Place;
}
