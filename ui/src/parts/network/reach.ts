export const REACH_OPTIONS = [
  {
    value: 'loopback',
    label: 'This computer only',
    hint: 'The ship can still join ships elsewhere and exchange shares with them.',
  },
  {
    value: 'network',
    label: 'The network',
    hint: 'Ships that you invite can call this one. Only admitted peers are heard, and their messages are encrypted.',
  },
] as const;

export type Reach = (typeof REACH_OPTIONS)[number]['value'];

export const OPTIONAL_REACHES = [{ value: 'off', label: 'Nowhere' }, ...REACH_OPTIONS] as const;
