import type { Schema } from '../schema/schema.js';
import { getOwn, isEmpty, isObject, setOwn, type JsonObject } from '../support/json.js';
import { entryNamesFor, schemaAt } from './merge-rules.js';

/** The fields that one writer merged: `1` for a whole value, the entries' names for a keyed list. Never values. */
export interface Claims {
  [field: string]: 1 | string[] | Claims;
}

/** Reads a stored record. A damaged one claims nothing, so it removes nothing. */
export function parseClaims(stored: string | undefined): Claims {
  try {
    const claims: unknown = JSON.parse(stored ?? '{}');
    return isObject(claims) ? (claims as Claims) : {};
  } catch {
    return {};
  }
}

export function claimsUnder(claims: Claims, field: string): Claims {
  if (!isObject(getOwn(claims, field))) setOwn(claims, field, {});
  return getOwn(claims, field) as Claims;
}

/** Removes from `target` what was claimed before and is not now. Returns whether there was any. */
export function dropUnclaimed(target: JsonObject, before: Claims, now: unknown, schema: Schema | undefined): boolean {
  let dropped = false;
  for (const [field, was] of Object.entries(before)) {
    const value = getOwn(target, field);
    const is = getOwn(now, field);
    if (value === undefined || is === 1) continue;

    if (Array.isArray(was) && Array.isArray(value)) {
      const namesOf = entryNamesFor(field, schemaAt(schema, field));
      const stale = new Set(was.filter((name) => !(Array.isArray(is) && is.includes(name))));
      const kept = value.filter((entry) => !namesOf?.(entry).some((name) => stale.has(name)));
      dropped ||= kept.length < value.length;
      setOwn(target, field, kept);
    } else if (isObject(was) && isObject(value)) {
      dropped = dropUnclaimed(value, was, is, schemaAt(schema, field)) || dropped;
    }
    // A list that was merged whole has no keys to be trimmed by, even if it now looks keyed, as an empty one does.
    const isReplaced = was === 1 && Array.isArray(is);
    if (isReplaced || (is === undefined && (was === 1 || isEmpty(getOwn(target, field))))) {
      delete target[field];
      dropped = true;
    }
  }
  return dropped;
}
