import type { Fault } from '../support/errors.js';
import { equal, isObject, valueAt, type JsonObject } from '../support/json.js';
import { withDefaults } from './defaults.js';
import { withResourceFields } from './fields.js';
import { brokenRules } from './rules.js';
import type { Schema } from './schema.js';
import { shapeFaults } from './shape.js';

export interface ValidateOptions {
  /** What becomes of a field that the schema lacks. By default it is kept; `reject` makes it a fault, as kubectl does. */
  readonly unknownFields?: 'keep' | 'reject';
  /** The kind's scale subresource. With one, the server checks the number of replicas, whatever the schema says. */
  readonly scale?: { readonly specReplicasPath: string } | undefined;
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
  const faults = shapeFaults(complete, value, checks);
  if (options.scale) {
    const path = options.scale.specReplicasPath.split('.').slice(1);
    if (!isReplicaCount(valueAt(value, path) ?? 0) && !faults.some((fault) => equal(fault.path, path))) {
      faults.push({ path, message: `must be a whole number from 0 to ${mostReplicas}` });
    }
  }
  return { value, faults };
}

const mostReplicas = 2 ** 31 - 1;

function isReplicaCount(value: unknown): boolean {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= mostReplicas;
}
