import { getOwn } from '../support/json.js';
import type { Schema } from './schema.js';

/** Any value at all, kept as it is. */
export const anything: Schema = { nullable: true, 'x-kubernetes-preserve-unknown-fields': true };

// What `additionalProperties: true` allows: any value, but the server drops the fields of an object there.
const untyped: Schema = { nullable: true };

const text: Schema = { type: 'string' };
const textMap: Schema = { type: 'object', additionalProperties: text };
const records: Schema = { type: 'array', items: anything };

/** The fields that every resource has, whether or not its schema lists them. */
export const resourceFields = {
  apiVersion: text,
  kind: text,
  metadata: {
    type: 'object',
    properties: {
      name: text,
      generateName: text,
      namespace: text,
      labels: textMap,
      annotations: textMap,
      finalizers: { type: 'array', items: text },
      ownerReferences: records,
      managedFields: records,
      uid: text,
      resourceVersion: text,
      generation: { type: 'integer' },
      creationTimestamp: text,
      deletionTimestamp: text,
      deletionGracePeriodSeconds: { type: 'integer' },
      selfLink: text,
    },
  },
} satisfies Record<string, Schema>;

const completed = new WeakMap<Schema, Schema>();

/** A resource's schema with `apiVersion`, `kind` and `metadata`. The author's rules for them still hold. */
export function withResourceFields(schema: Schema): Schema {
  let complete = completed.get(schema);
  if (!complete) {
    const own = schema.properties?.metadata;
    const metadata = {
      ...resourceFields.metadata,
      ...own,
      properties: { ...resourceFields.metadata.properties, ...own?.properties },
    };
    complete = { ...schema, properties: { ...resourceFields, ...schema.properties, metadata } };
    completed.set(schema, complete);
  }
  return complete;
}

/** The schema of one field of an object, or `undefined` if the field is not declared. */
export function fieldSchema({ properties, additionalProperties }: Schema, key: string): Schema | undefined {
  const declared = getOwn(properties, key) as Schema | undefined;
  return declared ?? (additionalProperties === true ? untyped : additionalProperties || undefined);
}

export function itemSchema({ items }: Schema): Schema {
  return items ?? untyped;
}

export function hasDefault(schema: Schema): boolean {
  return schema.default !== undefined && schema.default !== null;
}
