import { isObject } from '../support/json.js';
import type { Schema } from './schema.js';

/** The same schema, with every object that lists its fields also keeping those that it does not list. */
export function preservingUnknownFields(schema: Schema, isRoot = true): Schema {
  const { properties, items, additionalProperties } = schema;
  const open = (part: Schema): Schema => preservingUnknownFields(part, false);
  // The server allows nothing to be said about a resource's own metadata.
  const openField = (part: Schema, name: string): Schema => (isRoot && name === 'metadata' ? part : open(part));
  return {
    ...schema,
    ...(items && { items: open(items) }),
    ...(isObject(additionalProperties) && { additionalProperties: open(additionalProperties) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, part]) => [name, openField(part, name)])),
    }),
    ...(schema.type === 'object' && !additionalProperties && { 'x-kubernetes-preserve-unknown-fields': true }),
  };
}
