import type { Fault } from '../support/errors.js';
import { isObject, type JsonObject } from '../support/json.js';
import { withDefaults } from './defaults.js';
import { withResourceFields } from './fields.js';
import { brokenRules } from './rules.js';
import type { Schema } from './schema.js';
import { shapeFaults } from './shape.js';

export interface ValidateOptions {
  /** What becomes of a field that the schema lacks. By default it is kept; `reject` makes it a fault, as kubectl does. */
  readonly unknownFields?: 'keep' | 'reject';
}

export interface Validated {
  /** A copy of the object, with defaults filled in and nulls dropped as the server would. */
  readonly value: JsonObject;
  /** Everything that is wrong. No message quotes a value. */
  readonly faults: Fault[];
}

/** Checks a resource against its kind's schema as the API server would, except for CEL rules. */
export function validate(schema: Schema, object: unknown, options: ValidateOptions = {}): Validated {
  if (!isObject(object)) return { value: {}, faults: [{ path: [], message: 'must be an object' }] };
  const complete = withResourceFields(schema);
  const value = withDefaults(complete, object) as JsonObject;
  const checks = { rejectUnknown: options.unknownFields === 'reject', rules: brokenRules };
  return { value, faults: shapeFaults(complete, value, checks) };
}
