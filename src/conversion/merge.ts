import { canonical, equal, getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';

/**
 * A three-way merge. `full` is a value as it was, `reduced` is what was left of it after a round trip through another
 * version, and `edited` is `reduced` after a client's edit. The result is `full` with that edit; in a clash, the edit wins.
 */
export function restored(full: unknown, reduced: unknown, edited: unknown): unknown {
  if (equal(edited, reduced)) return full;
  if (Array.isArray(full) && Array.isArray(edited))
    return restoredList(full, Array.isArray(reduced) ? reduced : [], edited);
  if (!isObject(full) || !isObject(edited)) return edited;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(edited), ...Object.keys(full)])) {
    const value = restored(getOwn(full, key), getOwn(reduced, key), getOwn(edited, key));
    if (value !== undefined) setOwn(result, key, value);
  }
  return result;
}

function restoredList(full: readonly unknown[], reduced: readonly unknown[], edited: readonly unknown[]): unknown[] {
  const sources = sourcesOf(reduced, full);
  const origins = originsOf(edited, reduced);
  const merged = edited.map((item, position) => {
    const origin = origins[position];
    const source = origin === undefined ? undefined : sources[origin];
    return origin === undefined || source === undefined ? item : restored(full[source], reduced[origin], item);
  });
  // The other version could not show these items at all, so the client cannot have meant to remove them.
  const [shown, present] = [new Set(sources), new Set(edited.map(canonical))];
  return [...merged, ...full.filter((item, position) => !shown.has(position) && !present.has(canonical(item)))];
}

/** For each item of an edited list, the position that it had before the edit. */
function originsOf(edited: readonly unknown[], reduced: readonly unknown[]): (number | undefined)[] {
  // A value may have moved to another item by chance, so all the fields that could identify an item have to agree.
  const keys = edited.length > reduced.length ? keyFields(reduced, edited) : keyFields(edited, reduced);
  const byKeys = (item: unknown): string | undefined =>
    keys.length > 0 && isNameless(item) ? canonical(keys.map((key) => getOwn(item, key))) : undefined;
  return counterparts(edited, reduced, [
    canonical,
    nameOf,
    byKeys,
    ...(edited.length === reduced.length ? [isNameless] : []),
  ]);
}

/** The fields that tell the items of each list apart, as `name` usually does, and find every item of `some` in `all`. */
function keyFields(some: readonly unknown[], all: readonly unknown[]): string[] {
  const valuesOf = (items: readonly unknown[], field: string): Set<string> =>
    new Set(items.map((item) => canonical(getOwn(item, field))));
  return Object.keys(isObject(all[0]) ? all[0] : {}).filter((field) => {
    const [known, sought] = [valuesOf(all, field), valuesOf(some, field)];
    return known.size === all.length && sought.size === some.length && [...sought].every((value) => known.has(value));
  });
}

/** For each item that a round trip has left, the position that it had. The trip may have changed the order. */
function sourcesOf(reduced: readonly unknown[], full: readonly unknown[]): (number | undefined)[] {
  const [key] = keyFields(reduced, full);
  const byKey = key === undefined ? [] : [(item: unknown) => canonical(getOwn(item, key))];
  return counterparts(reduced, full, [
    canonical,
    nameOf,
    ...byKey,
    full.length === reduced.length ? () => true : isNameless,
  ]);
}

/** For each item, the position of the same item in another list. Each kind of identity is tried on what is left. */
function counterparts(
  items: readonly unknown[],
  others: readonly unknown[],
  identities: readonly ((item: unknown) => unknown)[],
): (number | undefined)[] {
  const found = items.map((): number | undefined => undefined);
  const free = new Set(others.keys());
  const matchBy = (identityOf: (item: unknown) => unknown): void => {
    const waiting = new Map<unknown, number[]>();
    for (const position of [...free].reverse()) {
      const identity = identityOf(others[position]);
      if (identity !== undefined) (waiting.get(identity) ?? waiting.set(identity, []).get(identity))?.push(position);
    }
    items.forEach((item, position) => {
      found[position] ??= waiting.get(identityOf(item))?.pop();
      free.delete(found[position] ?? -1);
    });
  };
  identities.forEach(matchBy);
  return found;
}

/** The same for all items without a name, which are therefore matched in their order. */
function isNameless(item: unknown): true | undefined {
  return nameOf(item) === undefined || undefined;
}

function nameOf(item: unknown): string | undefined {
  const name = getOwn(item, 'name');
  return typeof name === 'string' ? name : undefined;
}
