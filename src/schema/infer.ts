import type { Schema } from './schema.js';

/** An object as its author writes it, or after the schema's defaults are filled in. */
export type Side = 'written' | 'defaulted';

/** A schema that states its TypeScript type. Spreading it into another schema keeps the type. */
export interface TypedSchema<T> extends Schema {
  /** Carries the type. Never set. */
  readonly '~type': T;
}

/**
 * Gives a schema a type of your choice. Nothing checks that the two agree.
 * Put `default` and `nullable` outside, where `Infer` can see them: `{ ...typed<Size>(size), default: 'S' }`.
 */
export function typed<T>(schema: Schema): TypedSchema<T> {
  return schema as TypedSchema<T>;
}

/** The type of the values that a schema accepts. On the `defaulted` side, a field with a default is always there. */
export type Infer<S, D extends Side = 'defaulted'> = S extends { nullable: true } ? Value<S, D> | null : Value<S, D>;

// Declared properties win over x-kubernetes-preserve-unknown-fields, so that a typo is still a compile error.
type Value<S, D extends Side> = S extends { '~type': infer T }
  ? T
  : S extends { enum: readonly (infer Choice)[] }
    ? Choice
    : S extends { 'x-kubernetes-int-or-string': true }
      ? number | string
      : S extends { type: infer Type extends keyof Scalars }
        ? Scalars[Type]
        : Collection<S, D>;

interface Scalars {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
}

type Collection<S, D extends Side> = S extends { items: infer Item }
  ? Infer<Item, D>[]
  : S extends { properties: infer P }
    ? Fields<P, RequiredKeys<S> | (D extends 'defaulted' ? DefaultedKeys<P> : never), D>
    : S extends { additionalProperties: infer Entry }
      ? Record<string, Infer<Entry, D>>
      : S extends { type: 'object' }
        ? Record<string, unknown>
        : unknown;

// A list that was widened to string[] says nothing about any one key.
type RequiredKeys<S> = S extends { required: readonly (infer K)[] } ? (string extends K ? never : K) : never;

type DefaultedKeys<P> = { [K in keyof P]: P[K] extends { default: {} } ? K : never }[keyof P];

type Fields<P, Present, D extends Side> = Flat<
  { -readonly [K in keyof P as K extends Present ? K : never]: Infer<P[K], D> } & {
    -readonly [K in keyof P as K extends Present ? never : K]?: Infer<P[K], D>;
  }
>;

type Flat<T> = { [K in keyof T]: T[K] } & {};
