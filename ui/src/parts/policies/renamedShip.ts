import type { Policy, Rule } from '@/api/types';

/** The ship that a rule names, if it has another name now than in the rule. */
export const renamedShip = (rule: Rule, ships: Policy['ships']) =>
  ships.find(
    ({ pattern, today }) => pattern === rule.match?.peer_pattern && today.toLowerCase() !== pattern.toLowerCase(),
  );
