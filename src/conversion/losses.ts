import type { KubeObject } from '../kinds/wire.js';
import { reservedPrefix } from '../patch/draft.js';
import { fieldSchema } from '../schema/fields.js';
import type { Schema } from '../schema/schema.js';
import { clone, equal, getOwn, isObject, setOwn, valueAt, type JsonObject } from '../support/json.js';
import { restored } from './merge.js';

/** A field that does not survive the way to another version and back. */
export interface Loss {
  readonly path: readonly string[];
  /** The field's real value. It is absent if the field was. */
  readonly full?: unknown;
  /** What the round trip makes of it. */
  readonly reduced?: unknown;
}

/** Stands for losses that an annotation has no room for. */
export const unrecorded = 'unrecorded';

export const lossPrefix = `${reservedPrefix}only-in-`;

/** The annotation that holds what an object has only in one version, while it is shown or stored in another. */
export function lossAnnotation(apiVersion: string): string {
  return `${lossPrefix}${apiVersion.split('/').at(-1)}`;
}

/** Where the content of an object differs from what a round trip made of it. A list counts as one field. */
export function lossesBetween(full: unknown, reduced: unknown, path: readonly string[] = []): Loss[] {
  if (!isObject(full) || !isObject(reduced)) return equal(full, reduced) ? [] : [{ path, full, reduced }];
  const keys = [...new Set([...Object.keys(full), ...Object.keys(reduced)])].sort();
  return keys.flatMap((key) => lossesBetween(getOwn(full, key), getOwn(reduced, key), [...path, key]));
}

/** Puts the lost fields back into a copy of the content, except where a client has changed or removed them since. */
export function withLosses(schema: Schema, content: JsonObject, losses: readonly Loss[]): JsonObject {
  const result = clone(content);
  for (const { path, full, reduced } of losses) {
    const [parent, key] = [valueAt(result, path.slice(0, -1)), path.at(-1)];
    if (!isObject(parent) || key === undefined) continue;
    const field = path.reduce((above, name) => fieldSchema(above, name) ?? {}, schema);
    const value = restored(full, reduced, getOwn(parent, key), field);
    if (value === undefined) delete parent[key];
    else setOwn(parent, key, value);
  }
  return result;
}

/** Anyone who may write the object can edit the annotation, so what is malformed is ignored. */
export function parseLosses(text: string | undefined): Loss[] {
  const isLoss = (entry: unknown): entry is Loss => {
    const path = getOwn(entry, 'path');
    return Array.isArray(path) && path.every((key) => typeof key === 'string');
  };
  try {
    const entries: unknown = JSON.parse(text ?? '[]');
    // Copying here makes a value that is nested too deeply for the stack count as malformed too.
    return Array.isArray(entries) ? clone(entries.filter(isLoss)) : [];
  } catch {
    return [];
  }
}

// The server allows 256 KiB for all of an object's annotations. Some room is left for those that others add later.
const mostAnnotationBytes = 250 * 1024;

/** The annotation's text, or `undefined` if it would not fit beside the others. */
export function formatLosses(losses: readonly Loss[], { annotations }: KubeObject['metadata']): string | undefined {
  const text = JSON.stringify(losses);
  const bytes = Buffer.byteLength(text + Object.entries(annotations ?? {}).join(''));
  return bytes <= mostAnnotationBytes ? text : undefined;
}
