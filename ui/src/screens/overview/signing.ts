import { KeyRound } from 'lucide-react';
import type { Signing } from '@/api/types';
import type { Matter } from './matter';

/** Whoever runs the ship on this computer is its owner, and is not pressed to make a key. */
export function lackingKey(signing: Signing | undefined, isRemote: boolean): Matter | false {
  if (!signing || signing.signs_here || (!isRemote && !signing.must_sign)) return false;
  const place = { screen: 'access', tab: 'crew' } as const;
  const words = signing.must_sign
    ? { title: 'This computer cannot decide shares for you', note: 'It has none of your keys.' }
    : { title: 'You have no key of your own', note: 'Until you do, a captain could decide in your name.' };
  return { icon: KeyRound, tone: signing.must_sign ? 'warn' : undefined, ...words, step: 'Set up my key', place };
}
