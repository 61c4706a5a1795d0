import type { V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';

// client-node renames the fields that are reserved words.
type WireKey<K> = K extends `_${infer Name extends 'from' | 'default' | 'enum' | 'int' | 'continue'}` ? Name : K;

// Lets optional fields be assigned `undefined` under exactOptionalPropertyTypes.
type Unset<T, K extends keyof T> = string extends K ? never : {} extends Pick<T, K> ? undefined : never;

/** A client-node model as the JSON on the wire: times are strings, and fields have their real names. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [K in keyof T as WireKey<K>]: Wire<T[K]> | Unset<T, K> }
      : T;

/** Deeply read-only. Arrays keep their type, or `pod.tolerations = owner.spec.tolerations` would not compile. */
export type Frozen<T> = T extends (infer Item)[]
  ? Frozen<Item>[]
  : T extends object
    ? { readonly [K in keyof T]: Frozen<T[K]> }
    : T;

/** `T` with every path of the value `Blank` made present. */
export type Seeded<T, Blank> = Blank extends readonly unknown[]
  ? T
  : keyof Blank extends never
    ? T
    : Omit<T, keyof Blank> & { [K in keyof Blank & keyof T]: Seeded<NonNullable<T[K]>, Blank[K]> };

/** An object's `metadata`. */
export interface ObjectMeta extends Wire<V1ObjectMeta> {}

/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference extends Wire<V1OwnerReference> {}

/** The metadata of a draft. */
export interface DraftMeta extends Omit<ObjectMeta, 'name' | 'namespace' | 'uid' | 'resourceVersion'> {
  readonly name: string;
  /** Absent for a cluster-scoped kind. */
  readonly namespace: string;
  /** Absent while the object is being created. */
  readonly uid?: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** The metadata of a stored object. */
export interface LiveMeta extends Frozen<ObjectMeta> {
  readonly name: string;
  /** Absent for a cluster-scoped kind. */
  readonly namespace: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly creationTimestamp: string;
}

/** What `mutate` edits. It has no `status`, which a patch of the main resource cannot write. */
export type Draft<T, Blank = {}> = Seeded<Omit<T, 'apiVersion' | 'kind' | 'metadata' | 'status'>, Blank> & {
  metadata: DraftMeta;
};

/** An object as the server holds it. It is frozen. */
export type Live<T> = Frozen<Omit<T, 'apiVersion' | 'kind' | 'metadata'>> & {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: LiveMeta;
};

/** An object of any kind. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { name: string };
  [field: string]: unknown;
}

/** An object of any kind that came from the server. */
export interface StoredObject extends KubeObject {
  metadata: ObjectMeta & { name: string; uid: string; resourceVersion: string };
}
