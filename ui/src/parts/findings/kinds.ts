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
  hidden_text: 'Hidden text',
  addresses_model: 'Addresses a model',
  invisible_characters: 'Invisible characters',
};

/** The kinds that only arriving shares are scanned for. */
export const OF_ARRIVALS: FindingKind[] = ['hidden_text', 'addresses_model', 'invisible_characters'];

/** All kinds but these, as the options of a form. */
export const kindsBut = (...unwanted: FindingKind[]) =>
  (Object.keys(FINDING_KINDS) as FindingKind[])
    .filter((kind) => !unwanted.includes(kind))
    .map((value) => ({ value, label: FINDING_KINDS[value] }));

/** The kinds that an arriving share can have. */
export const ARRIVAL_KINDS = kindsBut('other_ship');
