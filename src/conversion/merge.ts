import { fieldSchema, itemSchema } from '../schema/fields.js';
import type { Schema } from '../schema/schema.js';
import { canonical, equal, getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';

/** What an item is recognised by in another list, or `undefined` if it cannot be recognised in this way. */
type Identity = (item: unknown, position: number) => unknown;

/**
 * A three-way merge. `full` is a value as it was, `reduced` is what was left of it after a round trip through another
 * version, and `edited` is `reduced` after a client's edit. The result is `full` with that edit; in a clash, the edit wins.
 */
export function restored(full: unknown, reduced: unknown, edited: unknown, schema: Schema = {}): unknown {
  if (equal(edited, reduced)) return full;
  if (Array.isArray(full) && Array.isArray(edited))
    return restoredList(full, Array.isArray(reduced) ? reduced : [], edited, schema);
  if (!isObject(full) || !isObject(edited)) return edited;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(edited), ...Object.keys(full)])) {
    const value = restored(getOwn(full, key), getOwn(reduced, key), getOwn(edited, key), fieldSchema(schema, key));
    if (value !== undefined) setOwn(result, key, value);
  }
  return result;
}

function restoredList(
  full: readonly unknown[],
  reduced: readonly unknown[],
  edited: readonly unknown[],
  schema: Schema,
): unknown[] {
  const sources = sourcesOf(reduced, full);
  const origins = originsOf(edited, reduced, schema);
  const merged = edited.map((item, position) => {
    const origin = origins[position];
    const source = origin === undefined ? undefined : sources[origin];
    return origin === undefined || source === undefined
      ? item
      : restored(full[source], reduced[origin], item, itemSchema(schema));
  });
  // The other version could not show these items at all, so the client cannot have meant to remove them.
  const [shown, present] = [new Set(sources), new Set(edited.map(canonical))];
  return [...merged, ...full.filter((item, position) => !shown.has(position) && !present.has(canonical(item)))];
}

/**
 * For each item of an edited list, the position that it had before the edit. The key is never guessed from the values,
 * because a new item that shares a value with a removed one would get its hidden fields.
 */
function originsOf(edited: readonly unknown[], reduced: readonly unknown[], schema: Schema): (number | undefined)[] {
  const fields = (schema['x-kubernetes-list-map-keys'] as string[] | undefined) ?? ['name'];
  const keyOf = (item: unknown): string | undefined => {
    const values = fields.map((field) => getOwn(item, field));
    return values.some((value) => value !== undefined) ? canonical(values) : undefined;
  };
  const repeated = repeatedIn(reduced.map(keyOf));
  const byKey = (item: unknown): string | undefined => (repeated.has(keyOf(item)) ? undefined : keyOf(item));
  if (edited.length !== reduced.length) return counterparts(edited, reduced, [canonical, byKey]);
  const moved = movedPositions(edited, reduced);
  const byPosition: Identity = (item, position) => (byKey(item) || moved.has(position) ? undefined : position);
  return counterparts(edited, reduced, [untouched, canonical, byKey, byPosition]);
}

/** The positions that an item seems to have left or taken, since it has values of another position and none of its own. */
function movedPositions(edited: readonly unknown[], reduced: readonly unknown[]): Set<number> {
  const fieldsOf = (item: unknown): string[] => Object.entries(isObject(item) ? item : {}).map(canonical);
  const changed = [...reduced.keys()].filter((position) => !equal(edited[position], reduced[position]));
  const before = changed.flatMap((position) => fieldsOf(reduced[position]).map((field) => [field, position] as const));
  const repeated = repeatedIn(before.map(([field]) => field));
  const positionOf = new Map(before.filter(([field]) => !repeated.has(field)));
  return new Set(
    changed.flatMap((position) => {
      const earlier = fieldsOf(edited[position]).flatMap((field) => positionOf.get(field) ?? []);
      return earlier.length === 0 || earlier.includes(position) ? [] : [position, ...earlier];
    }),
  );
}

/** For each item that a round trip has left, the position that it had. The trip may have changed the order. */
function sourcesOf(reduced: readonly unknown[], full: readonly unknown[]): (number | undefined)[] {
  // A field that tells the items apart and has survived the trip identifies them, as `name` usually does.
  const valuesOf = (items: readonly unknown[], field: string): Set<string> =>
    new Set(items.map((item) => canonical(getOwn(item, field))));
  const key = Object.keys(isObject(full[0]) ? full[0] : {}).find((field) => {
    const [all, left] = [valuesOf(full, field), valuesOf(reduced, field)];
    return all.size === full.length && left.size === reduced.length && [...left].every((value) => all.has(value));
  });
  const byKey = key === undefined ? [] : [(item: unknown) => canonical(getOwn(item, key))];
  const identities = [canonical, nameOf, ...byKey];
  const isWhole = full.length === reduced.length;
  return counterparts(reduced, full, isWhole ? [untouched, ...identities, () => true] : [...identities, isNameless]);
}

/** For each item, the position of the same item in another list. Each kind of identity is tried on what is left. */
function counterparts(
  items: readonly unknown[],
  others: readonly unknown[],
  identities: readonly Identity[],
): (number | undefined)[] {
  const found = items.map((): number | undefined => undefined);
  const free = new Set(others.keys());
  const matchBy = (identityOf: Identity): void => {
    const waiting = new Map<unknown, number[]>();
    for (const position of [...free].reverse()) {
      const identity = identityOf(others[position], position);
      if (identity !== undefined) (waiting.get(identity) ?? waiting.set(identity, []).get(identity))?.push(position);
    }
    items.forEach((item, position) => {
      found[position] ??= waiting.get(identityOf(item, position))?.pop();
      free.delete(found[position] ?? -1);
    });
  };
  identities.forEach(matchBy);
  return found;
}

/** Keeps items that look alike from changing places when one of them is edited. */
function untouched(item: unknown, position: number): string {
  return canonical([position, item]);
}

function repeatedIn<T>(values: readonly T[]): Set<T> {
  const lastAt = new Map(values.map((value, position) => [value, position]));
  return new Set(values.filter((value, position) => lastAt.get(value) !== position));
}

/** The same for all items without a name, which are therefore matched in their order. */
function isNameless(item: unknown): true | undefined {
  return nameOf(item) === undefined || undefined;
}

function nameOf(item: unknown): string | undefined {
  const name = getOwn(item, 'name');
  return typeof name === 'string' ? name : undefined;
}
