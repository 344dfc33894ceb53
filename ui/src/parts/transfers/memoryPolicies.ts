export const MEMORY_POLICIES = [
  { value: 'clean_room', label: 'Clean Room', hint: 'Identity and certificates only. The agent starts afresh.' },
  { value: 'selective', label: 'Selective', hint: 'Skills and qualifications too, but no events or beliefs.' },
  { value: 'full', label: 'Full Portability', hint: 'All events and beliefs too, with their origins.' },
] as const;
