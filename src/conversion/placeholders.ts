import type { KubeObject } from '../kinds/wire.js';
import { fieldSchema, itemSchema } from '../schema/fields.js';
import type { Schema } from '../schema/schema.js';
import { equal, getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';

const emptyValues: JsonObject = { object: {}, array: [], string: '', integer: 0, number: 0, boolean: false };

/**
 * To work out what a server-side apply removes, the server converts a copy without the applier's fields, even the
 * required ones, and then discards it. This puts empty values in their place, since `up` and `down` rely on them.
 * A stored object gets none, because its `managedFields` name only what it has.
 */
export function withPlaceholders(schema: Schema, object: KubeObject): KubeObject {
  const entries: unknown = getOwn(object.metadata, 'managedFields');
  const applied = (Array.isArray(entries) ? entries : [])
    .filter((entry) => getOwn(entry, 'operation') === 'Apply' && getOwn(entry, 'apiVersion') === object.apiVersion)
    .map((entry) => getOwn(entry, 'fieldsV1'));
  return filled(schema, object, applied) as KubeObject;
}

/** `applied` holds what each applier's `fieldsV1` says about this value. */
function filled(schema: Schema, value: unknown, applied: readonly unknown[]): unknown {
  if (applied.length === 0) return value;
  if (Array.isArray(value)) return value.map((item) => filled(itemSchema(schema), item, ofItem(applied, item)));
  if (!isObject(value)) return value;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(value), ...(schema.required ?? [])])) {
    const field = fieldSchema(schema, key) ?? {};
    const below = applied.flatMap((fields) => getOwn(fields, `f:${key}`) ?? []);
    const given = getOwn(value, key);
    // The server leaves null in the place of an object or a list that it has emptied.
    const isMissing = given === undefined || (given === null && !field.nullable && schema.required?.includes(key));
    if (isMissing && below.length > 0) setOwn(result, key, emptyValue(field));
    else if (given !== undefined) setOwn(result, key, filled(field, given, below));
  }
  return result;
}

/** `fieldsV1` names an item by its key, as in `k:{"name":"a"}`. */
function ofItem(applied: readonly unknown[], item: unknown): unknown[] {
  const isItem = (name: string): boolean =>
    name.startsWith('k:') &&
    Object.entries(JSON.parse(name.slice(2)) as JsonObject).every(([key, value]) => equal(getOwn(item, key), value));
  return applied.flatMap((list) =>
    Object.entries(isObject(list) ? list : {}).flatMap(([name, fields]) => (isItem(name) ? [fields] : [])),
  );
}

function emptyValue(schema: Schema): unknown {
  if (schema.default !== undefined) return schema.default;
  if (!schema.required) return getOwn(schema.enum, 0) ?? emptyValues[schema.type ?? 'string'];
  return Object.fromEntries(schema.required.map((key) => [key, emptyValue(fieldSchema(schema, key) ?? {})]));
}
