// A three-way merge of a form's values: two people's edits of one base.

/** The keys that lead to a value inside another. A place in a list is its number as text. */
export type Path = string[];

interface Merged<T = unknown> {
  value: T;
  /** Where both changed the same thing, so that mine stands in place of theirs. */
  replaced: Path[];
}

type Members = Record<string, unknown>;

const isMembers = (value: unknown): value is Members => value instanceof Object && !Array.isArray(value);
const isList = (value: unknown): value is unknown[] => Array.isArray(value);
const keysOf = (...all: object[]) => [...new Set(all.flatMap(Object.keys))];

/** Equal at every depth, whatever the order of an object's keys. */
export function same(one: unknown, other: unknown): boolean {
  if (isList(one) && isList(other)) {
    return one.length === other.length && one.every((member, place) => same(member, other[place]));
  }
  return isMembers(one) && isMembers(other) ? distance(one, other) === 0 : one === other;
}

const distance = (one: Members, other: Members) =>
  keysOf(one, other).filter((key) => !same(one[key], other[key])).length;

/** Whether no row was added, removed or moved. Rows have no ids, so each must be most like the one that had its place. */
function keepsPlaces(base: Members[], edited: Members[]): boolean {
  const stayed = (row: Members, place: number) => {
    const distances = base.map((old) => distance(old, row));
    const own = distances[place] ?? 0;
    return own === 0 || distances.every((other, at) => at === place || other > own);
  };
  return base.length === edited.length && edited.every(stayed);
}

function mergeMembers(base: Members, mine: Members, theirs: Members): Merged<Members> {
  const merged = keysOf(base, mine, theirs).map((key) => ({ key, ...mergeValues(base[key], mine[key], theirs[key]) }));
  return {
    value: Object.fromEntries(merged.flatMap(({ key, value }) => (value === undefined ? [] : [[key, value]]))),
    replaced: merged.flatMap(({ key, replaced }) => replaced.map((path) => [key, ...path])),
  };
}

function mergeLists(base: unknown[], mine: unknown[], theirs: unknown[]): Merged | undefined {
  // A list of names is a set of ticked boxes.
  if ([...base, ...mine, ...theirs].every((member) => typeof member === 'string')) {
    const stays = (name: unknown) => !base.includes(name) || (mine.includes(name) && theirs.includes(name));
    return { value: [...new Set([...theirs, ...mine])].filter(stays), replaced: [] };
  }
  if (!base.every(isMembers) || !mine.every(isMembers) || !theirs.every(isMembers)) return undefined;
  if (!keepsPlaces(base, mine) || !keepsPlaces(base, theirs)) return undefined;
  const rows = base.map((row, place) => mergeValues(row, mine[place], theirs[place]));
  return {
    value: rows.map(({ value }) => value),
    replaced: rows.flatMap(({ replaced }, place) => replaced.map((path) => [String(place), ...path])),
  };
}

function mergeValues(base: unknown, mine: unknown, theirs: unknown): Merged {
  if (same(mine, base)) return { value: theirs, replaced: [] };
  if (same(theirs, base) || same(theirs, mine)) return { value: mine, replaced: [] };
  if (isMembers(base) && isMembers(mine) && isMembers(theirs)) return mergeMembers(base, mine, theirs);
  const list = isList(base) && isList(mine) && isList(theirs) ? mergeLists(base, mine, theirs) : undefined;
  return list ?? { value: mine, replaced: [[]] };
}

export const merge = <T>(base: T, mine: T, theirs: T) => mergeValues(base, mine, theirs) as Merged<T>;
