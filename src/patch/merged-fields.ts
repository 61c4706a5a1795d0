import { getOwn, isEmpty, isObject, setOwn, type JsonObject } from '../support/json.js';
import { byPort, entryNamesFor, fieldOf, type Field } from './merge-rules.js';

/** The fields that one writer merged: `1` for a whole value, the entries' names for a keyed list or a set. */
export interface MergedFields {
  [field: string]: 1 | string[] | MergedFields;
}

/** Reads a stored record. A damaged one lists nothing, so it removes nothing. */
export function parseMergedFields(stored: string | undefined): MergedFields {
  try {
    const record: unknown = JSON.parse(stored ?? '{}');
    return isObject(record) ? (record as MergedFields) : {};
  } catch {
    return {};
  }
}

/** Removes from `target` what was merged before and is not now. Returns whether there was any. */
export function dropAbandoned(target: JsonObject, before: MergedFields, now: unknown, parent: Field): boolean {
  let dropped = false;
  for (const [key, was] of Object.entries(before)) {
    const [value, is] = [getOwn(target, key), getOwn(now, key)];
    if (value === undefined || is === 1) continue;
    const field = fieldOf(parent, key);

    if (Array.isArray(was) && Array.isArray(value)) {
      const kept = withoutAbandoned(value, was, Array.isArray(is) ? is : [], field);
      dropped ||= kept.length < value.length;
      setOwn(target, key, kept);
    } else if (isObject(was) && isObject(value)) {
      dropped = dropAbandoned(value, was, is, field) || dropped;
    }
    // The record does not list the parts of a value that was merged whole, so if it is now merged in parts, all
    // of it goes and is merged anew.
    const isSplitUp = was === 1 && (Array.isArray(is) || field.schema !== undefined);
    if (isSplitUp || (is === undefined && (was === 1 || isEmpty(getOwn(target, key))))) {
      delete target[key];
      dropped = true;
    }
  }
  return dropped;
}

function withoutAbandoned(entries: unknown[], was: string[], is: unknown[], field: Field): unknown[] {
  const namesOf = entryNamesFor(field) ?? (() => []);
  const merged = new Set(is);
  const abandoned = new Set(was.filter((name) => !merged.has(name)));
  return entries.filter((entry) => {
    // Version 0.1 recorded a port by its name or number, whatever keys its kind declares.
    const names = field.name === 'ports' ? [...namesOf(entry), ...byPort(entry)] : namesOf(entry);
    return !names.some((name) => abandoned.has(name)) || merged.has(names[0]);
  });
}

/**
 * Whether `before` is how version 0.1 recorded the same merge. It went by a field's name even in a custom kind, so it
 * recorded some maps and lists as one value, and ports under other names.
 */
export function isOlderSpelling(before: unknown, now: unknown, key = ''): boolean {
  if (before === 1) return now !== undefined;
  if (Array.isArray(before) && Array.isArray(now)) {
    return before.length === now.length && (key === 'ports' || before.every((name, index) => name === now[index]));
  }
  if (!isObject(before) || !isObject(now) || Object.keys(before).length !== Object.keys(now).length) return false;
  return Object.keys(before).every((field) => isOlderSpelling(before[field], getOwn(now, field), field));
}
