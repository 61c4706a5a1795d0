import { clone, getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';
import { fieldSchema, hasDefault, itemSchema, withResourceFields } from './fields.js';
import type { Schema } from './schema.js';

/** A copy of a value with defaults filled in. A null that is not allowed gets its default or, in an object, is dropped. */
export function withDefaults(schema: Schema, given: unknown): unknown {
  const missing = given === undefined || (given === null && !schema.nullable);
  const value = missing && hasDefault(schema) ? schema.default : given;
  if (Array.isArray(value)) return value.map((item) => withDefaults(itemSchema(schema), item ?? null));
  if (!isObject(value)) return value;
  return objectWithDefaults(schema['x-kubernetes-embedded-resource'] ? withResourceFields(schema) : schema, value);
}

function objectWithDefaults(schema: Schema, object: JsonObject): JsonObject {
  const copy: JsonObject = {};
  for (const key of Object.keys(object)) {
    if (object[key] === undefined) continue;
    const field = fieldSchema(schema, key);
    const value = field ? withDefaults(field, object[key]) : clone(object[key]);
    if (value !== null || !field || field.nullable) setOwn(copy, key, value);
  }
  for (const [key, field] of defaultedFields(schema)) {
    if (getOwn(copy, key) === undefined) setOwn(copy, key, withDefaults(field, undefined));
  }
  return copy;
}

const defaulted = new WeakMap<Schema, [string, Schema][]>();

function defaultedFields(schema: Schema): [string, Schema][] {
  let fields = defaulted.get(schema);
  if (!fields) {
    fields = Object.entries(schema.properties ?? {}).filter(([, field]) => hasDefault(field));
    defaulted.set(schema, fields);
  }
  return fields;
}
