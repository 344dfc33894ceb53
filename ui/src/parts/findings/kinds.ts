import type { components } from '../../api/ship.generated';

export type FindingKind = components['schemas']['FindingKind'];

export const FINDING_KINDS: Record<FindingKind, string> = {
  own_secret: "This ship's own secret",
  private_key: 'Private key',
  api_key: 'API key',
  url_password: 'Password in a URL',
  bearer_token: 'Bearer token',
  recovery_words: 'Recovery words',
  card_number: 'Card number',
  iban: 'IBAN',
  watchword: 'Watched word',
  other_ship: "Another ship's item",
};
