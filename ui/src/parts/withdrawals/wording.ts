import { Eraser, PenLine, Undo2, type LucideIcon } from 'lucide-react';
import type { Withdrawn } from '@/api/types';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';

/** `word` is for a badge, and `deed` begins a sentence. */
const CAUSES: Record<Withdrawn['cause'], { word: string; deed: string; icon: LucideIcon }> = {
  retracted: { word: 'Retracted', deed: 'Retracted', icon: Undo2 },
  replaced: { word: 'Corrected', deed: 'Corrected', icon: PenLine },
  recalled: { word: 'Recalled', deed: 'Recalled', icon: Undo2 },
  offboarded: { word: 'Withdrawn', deed: 'Withdrawn in an offboarding', icon: Undo2 },
  subject_erased: { word: 'Erased', deed: 'Erased with its subject', icon: Eraser },
  erased: { word: 'Erased', deed: 'Erased', icon: Eraser },
  expired: { word: 'Expired', deed: 'Erased by a retention rule', icon: Eraser },
};

/** Another ship can only ask for an erasure, so the text may still be here. */
const isRequest = ({ cause, from }: Withdrawn) => cause === 'subject_erased' && Boolean(from);

export const causeIcon = ({ cause }: Withdrawn) => CAUSES[cause].icon;

export const causeWord = (withdrawn: Withdrawn) =>
  isRequest(withdrawn) ? 'Erasure asked' : CAUSES[withdrawn.cause].word;

export function withdrawalSentence(withdrawn: Withdrawn): string {
  const { cause, by, from } = withdrawn;
  const { deed } = CAUSES[cause];
  if (isRequest(withdrawn)) return `Withdrawn by ${from ?? ''}, with a request to erase`;
  // The ship that told us may only have passed it on.
  if (from) return `${deed}, on word from ${from}`;
  return by && cause !== 'expired' ? `${deed} by ${by}` : deed;
}

export const quotedReason = ({ reason }: Withdrawn) => reason && `“${reason}”`;

export const whenAndWhy = (withdrawn: Withdrawn) =>
  dotted(withdrawn.time && moment(withdrawn.time), quotedReason(withdrawn));
