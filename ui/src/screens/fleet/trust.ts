export const TRUST_OPTIONS = [
  {
    value: 'probation',
    label: 'On probation',
    hint: 'Only a rule that names this ship exactly can accept its shares, or send it ours. Without one, shares to it are held for a person.',
  },
  {
    value: 'trusted',
    label: 'Trusted',
    hint: 'Any rule can accept its shares, and its agents go by their bare names. Clean shares to it go at once, unless a rule stops them.',
  },
] as const;

export type Trust = (typeof TRUST_OPTIONS)[number]['value'];

export const NAME_HINT = 'Your own name for it. Its agents are addressed as agent@name.';
