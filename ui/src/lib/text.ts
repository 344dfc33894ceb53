// Rust has the same definition in crates/protocol/src/hidden.rs.
// Emoji sequences are matched first and kept, because their joiners are not there to deceive.
const EMOJI = String.raw`\p{Extended_Pictographic}\p{Emoji_Modifier}?\uFE0F?`;
const HIDDEN = new RegExp(
  String.raw`${EMOJI}(?:\u200D${EMOJI})*|\r\n|[\n\t]|([\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])`,
  'gu',
);

/** Splits text into plain runs (even places) and the names of characters that hide or reorder text (odd places). */
export function splitHidden(text: string): string[] {
  const parts = [];
  let start = 0;
  for (const { 1: hidden, index } of text.matchAll(HIDDEN)) {
    if (!hidden) continue;
    const code = (hidden.codePointAt(0) ?? 0).toString(16).toUpperCase();
    parts.push(text.slice(start, index), `U+${code.padStart(4, '0')}`);
    start = index + hidden.length;
  }
  return [...parts, text.slice(start)];
}

/** The same for places that take only a string, such as an option or a native notice. */
export const visible = (text: string) =>
  splitHidden(text)
    .map((part, place) => (place % 2 ? `[${part}]` : part))
    .join('');

export const count = (n: number, one: string, many = `${one}s`) => `${n.toLocaleString('en')} ${n === 1 ? one : many}`;

const NAMES_SHOWN = 5;

/** `a, b and c`, or the first few and how many more there are. */
export function listed(names: string[]): string {
  const more = names.length - NAMES_SHOWN;
  const shown = more > 1 ? [...names.slice(0, NAMES_SHOWN), `${more.toLocaleString('en')} more`] : names;
  return new Intl.ListFormat('en-GB').format(shown);
}

/** A tab's name with how much waits there, if anything does. */
export const withCount = (name: string, n = 0) => (n ? `${name} ${n.toLocaleString('en')}` : name);

/** `key_rotation` becomes `Key rotation`. */
export const sentence = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** Keeps an id's prefix and both ends: `share_7f3a…c912`. */
export function shorten(id: string): string {
  // A key's id is its ship's DID and a fragment, and only the fragment tells keys apart.
  if (id.startsWith('did:') && id.includes('#')) return shorten(id.slice(id.indexOf('#') + 1));
  const prefix = /^(did:\w+:|[a-z]+[_-]|0x)?/.exec(id)?.[0] ?? '';
  return id.length <= prefix.length + 12 ? id : `${id.slice(0, prefix.length + 4)}…${id.slice(-4)}`;
}

export const commaList = (text: string) =>
  text
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean);

/** An empty field means "not given". */
export const optional = (text: string) => text.trim() || undefined;

export const dotted = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(' · ');

export const fileName = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-');

export const pretty = (value: unknown) => JSON.stringify(value, null, 2);

export function bytes(size: number): string {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${['B', 'kB', 'MB', 'GB'][power] ?? ''}`;
}
