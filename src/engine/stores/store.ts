import type { ExecCommand, ExecResult, Propagation } from '../../client/client.js';
import type { KindRef, ObjectKey, Resource } from '../../kinds/kind.js';
import type { Selector } from '../../kinds/selector.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import type { PatchOperation } from '../../patch/diff.js';

/**
 * Where a read may be answered from: any cache, the cache of the operator's own children, or only the server.
 * `settings` is for `get` in the operator's own namespace, which it may read even if it does not work there.
 */
export type Source = 'cache' | 'children' | 'server' | 'settings';

export interface Query {
  /** Without it, every namespace that the operator works in. */
  readonly namespace?: string | undefined;
  readonly selector?: Selector | undefined;
  /** Has the server's list fail rather than leave out the namespaces that the operator does not work in. */
  readonly isExhaustive?: boolean;
  /** In a search for children, the namespaces where the owner is known to have some. A denial there is not passed over. */
  readonly knownIn?: readonly (string | undefined)[] | undefined;
  /** In a search for children, is told of each namespace whose denial is passed over. */
  readonly onPassedOver?: (namespace: string | undefined) => void;
}

export interface DeleteOptions {
  /** Deletes only the version that was read. */
  readonly unchanged: boolean;
  /** `Background` by default. */
  readonly propagation?: Propagation | undefined;
  /** Goes through the Eviction API, which refuses with 429 while a disruption budget forbids it. For Pods only. */
  readonly evict?: boolean | undefined;
}

export interface Patch {
  readonly current: StoredObject;
  readonly desired: KubeObject;
  readonly operations: readonly PatchOperation[];
  readonly subresource?: 'status' | undefined;
  /** Whether an unknown field is refused. */
  readonly strict: boolean;
}

/** One cluster, as the engine sees it. Objects come back frozen and without `managedFields`. */
export interface Store {
  /** The cluster's effective name, which its aliases share. */
  readonly cluster: string;
  readonly defaultNamespace: string;
  resolve(kind: KindRef): Promise<Resource & { readonly hasStatus: boolean }>;
  get(resource: Resource, key: ObjectKey, source: Source): Promise<StoredObject | undefined>;
  list(resource: Resource, query: Query, source: Source): Promise<StoredObject[]>;
  /** Asks the server in whichever version it serves the kind. A kind that it does not have at all has no objects. */
  listAnyVersion(kind: KindRef, query: Query): Promise<StoredObject[]>;
  create(resource: Resource, object: KubeObject, options?: { dryRun: boolean }): Promise<StoredObject>;
  /** Locked on the current object's `resourceVersion`. */
  patch(resource: Resource, patch: Patch): Promise<StoredObject>;
  /** Guarded by uid. Gives the object back if it lingers. */
  delete(resource: Resource, object: StoredObject, options: DeleteOptions): Promise<StoredObject | undefined>;
  exec(pod: ObjectKey, command: ExecCommand, signal: AbortSignal): Promise<ExecResult>;
}

/** Finds the store of a named cluster, or without a name that of the owner's. */
export type Stores = (cluster?: string) => Store;
