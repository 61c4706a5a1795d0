import { isObject, type JsonObject } from '../support/json.js';

/** JSON Schema, in the structural subset that a CRD accepts. */
export interface Schema {
  readonly type?: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly items?: Schema;
  readonly [keyword: string]: unknown;
}

/** The keywords that combine schemas, other than `not`. */
export const choiceKeywords = ['allOf', 'anyOf', 'oneOf'] as const;

/** The keywords of a schema that hold other schemas, with each of those converted. */
export function mapChildren(schema: Schema, convert: (child: Schema) => unknown): JsonObject {
  const children: JsonObject = {};
  if (schema.properties) {
    const fields = Object.entries(schema.properties).map(([name, field]) => [name, convert(field)]);
    children.properties = Object.fromEntries(fields);
  }
  for (const keyword of ['additionalProperties', 'items', 'not']) {
    const child = schema[keyword];
    if (isObject(child)) children[keyword] = convert(child);
  }
  for (const keyword of choiceKeywords) {
    const branches = schema[keyword];
    if (Array.isArray(branches) && branches.length > 0)
      children[keyword] = branches.map((branch: Schema) => convert(branch));
  }
  return children;
}
