import type { Schema } from '../schema/schema.js';
import { KubeSyncerError } from '../support/errors.js';
import { getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';
import { claimsUnder, type Claims } from './claims.js';
import { entryNamesFor, schemaAt, isWholeGroup, type EntryNames } from './merge-rules.js';
import { plainJson } from './plain-json.js';

/** Any subset of `T`'s fields. List entries are given whole. */
export type Mergeable<T> = T extends readonly (infer Item)[]
  ? readonly Item[]
  : T extends object
    ? { [K in keyof T]?: Mergeable<T[K]> | undefined }
    : T;

interface Place {
  readonly claims: Claims;
  readonly schema: Schema | undefined;
  /** The draft's own maps. Any other was assigned from the owner, a need or a constant, and must not be edited. */
  readonly editable: Set<object> | undefined;
}

// `mutate` is synchronous, so the draft in hand can be ambient. The slot is global because a globally installed
// command and a project's own copy of this package must agree on it.
const slot = Symbol.for('kube-syncer.draft');
const ambient = globalThis as { [slot]?: Place & { readonly draft: JsonObject } };

/** Runs `edit`, and returns the fields of `draft` that it merged. */
export function recordClaims(draft: JsonObject, schema: Schema | undefined, edit: () => void): Claims {
  const outer = ambient[slot];
  const claims: Claims = {};
  ambient[slot] = { draft, schema, claims, editable: mapsOf(draft, new Set()) };
  try {
    edit();
  } finally {
    ambient[slot] = outer;
  }
  return claims;
}

/**
 * Says "these fields are mine". Other writers' fields and list entries stay, and what this syncer merged earlier and
 * no longer does is removed. A keyed list entry (a container, a port) and a one-of group (a strategy) are replaced
 * whole. A field set to `undefined` is not claimed.
 *
 * @param draft the draft given to `mutate`, or a part of it. What is merged into an entry of a list is not recorded,
 *   and so never removed.
 */
export function merge<T extends object>(draft: T, partial: NoInfer<Mergeable<T>>): undefined {
  if (!isObject(draft) || !isObject(partial)) throw new KubeSyncerError('merge(draft, partial) takes two objects');
  mergeInto(draft, plainJson(partial), placeOf(draft));
}

function placeOf(target: JsonObject): Place {
  const current = ambient[slot];
  const path = current && findPath(current.draft, target);
  if (!current || !path) return { claims: {}, schema: undefined, editable: undefined };
  return path.reduce<Place>(descend, current);
}

function mapsOf(map: JsonObject, found: Set<object>): Set<object> {
  for (const value of Object.values(map)) if (isObject(value)) mapsOf(value, found);
  return found.add(map);
}

function descend({ claims, schema, editable }: Place, field: string): Place {
  // What was claimed whole stays claimed whole.
  return {
    claims: getOwn(claims, field) === 1 ? {} : claimsUnder(claims, field),
    schema: schemaAt(schema, field),
    editable,
  };
}

function findPath(root: JsonObject, target: JsonObject): string[] | undefined {
  if (root === target) return [];
  for (const [field, value] of Object.entries(root)) {
    const rest = isObject(value) && findPath(value, target);
    if (rest) return [field, ...rest];
  }
  return undefined;
}

function mergeInto(target: JsonObject, partial: JsonObject, place: Place): void {
  for (const [field, value] of Object.entries(partial)) {
    const schema = schemaAt(place.schema, field);
    const existing = getOwn(target, field);
    const namesOf = Array.isArray(value) ? entryNamesFor(field, schema) : undefined;

    if (isObject(value) && !isWholeGroup(field, schema)) {
      const isEditable = isObject(existing) && (place.editable?.has(existing) ?? !Object.isFrozen(existing));
      const nested = isEditable ? existing : { ...(isObject(existing) && existing) };
      place.editable?.add(nested);
      setOwn(target, field, nested);
      mergeInto(nested, value, descend(place, field));
    } else if (Array.isArray(value) && namesOf && value.every((entry) => namesOf(entry).length > 0)) {
      const merged = mergeEntries(Array.isArray(existing) ? existing : [], value, namesOf);
      if (merged.length > 0 || schema) setOwn(target, field, merged);
      const claimed = getOwn(place.claims, field);
      const names = value.flatMap((entry) => namesOf(entry).slice(0, 1));
      if (claimed !== 1)
        setOwn(place.claims, field, [...new Set([...(Array.isArray(claimed) ? (claimed as string[]) : []), ...names])]);
    } else {
      setOwn(target, field, value);
      setOwn(place.claims, field, 1);
    }
  }
}

/** Ours fill the places that ours had, in declared order. Others' entries keep theirs. */
function mergeEntries(existing: unknown[], ours: unknown[], namesOf: EntryNames): unknown[] {
  const names = new Set(ours.flatMap(namesOf));
  const isOurs = existing.map((entry) => namesOf(entry).some((name) => names.has(name)));
  const lastPlace = isOurs.lastIndexOf(true);
  if (lastPlace < 0) return [...existing, ...ours];
  const waiting = [...ours];
  return existing.flatMap((entry, at) => (isOurs[at] ? waiting.splice(0, at === lastPlace ? Infinity : 1) : [entry]));
}
