import { ShieldAlert, TriangleAlert } from 'lucide-react';
import type { Finding } from '@/api/types';

export const isOwnSecret = ({ kind }: Finding) => kind === 'own_secret';

/** Red for what can never leave, and amber for what a person may let go. */
export const lookOf = (finding: Finding) =>
  isOwnSecret(finding)
    ? ({ tone: 'bad', icon: ShieldAlert } as const)
    : ({ tone: 'warn', icon: TriangleAlert } as const);
