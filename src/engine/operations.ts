import type {
  CreateOrPatchOptions,
  EventInput,
  KindLike,
  ObjectRef,
  Operations,
  WriteResult,
} from '../dsl/operations.js';
import type { Uses } from '../dsl/reconciler.js';
import type { KindRef, ObjectKey } from '../kinds/kind.js';
import { nameFault } from '../kinds/names.js';
import type { Draft, KubeObject, Live, StoredObject } from '../kinds/wire.js';
import { callSync } from '../patch/draft.js';
import { plainJson } from '../patch/plain-json.js';
import { isApiError, KubeSyncerError } from '../support/errors.js';
import { sortedByKey } from './pass/read-verbs.js';
import { targetOf, type Scope, type Target } from './scope.js';
import type { Store } from './stores/store.js';
import { isNamespaceTerminating, syncChild } from './writes/child.js';
import { converge, mutated, read, type Outcome } from './writes/converge.js';
import { canReference, Ownership, type Owner } from './writes/ownership.js';
import { writeStatus } from './writes/status.js';

/** Throws if a kind may not be used in this way. */
export type Permit = (use: keyof Uses, kind: KindRef, store: Store) => void;

type AnyKind = KindLike<unknown, unknown>;
type Place = Partial<ObjectKey> & { readonly cluster?: string | undefined; readonly key?: string | undefined };

/** Single reads and writes. `scopeOf` gives each call a scope of its own, or all of them that of one reconcile. */
export function createOperations(scopeOf: () => Scope, permit: Permit = () => undefined): Operations {
  /** Runs one operation on one object, and makes a `SyncError` of whatever goes wrong. */
  async function on<T>(
    use: keyof Uses,
    given: AnyKind,
    place: Place,
    work: (scope: Scope, target: Target) => Promise<T>,
  ): Promise<T> {
    const scope = scopeOf();
    const store = scope.store(place.cluster);
    const kind = await resolve(store, given);
    permit(use, kind, store);
    const fault = nameFault({ kind: kind.kind }, place.name as string);
    if (fault) throw new KubeSyncerError(`the name of the ${kind.kind} ${fault}`);
    const key = { namespace: place.namespace ?? store.defaultNamespace, name: place.name as string };
    const target = targetOf(place.key ?? kind.kind, store, kind, key);
    return work(scope, target).catch((error: unknown) => Promise.reject(scope.failure(error, target)));
  }

  const operations: Record<keyof Operations, (...parameters: never[]) => unknown> = {
    get: (kind: AnyKind, options: Place & { fresh?: boolean }) =>
      on('reads', kind, options, (scope, target) => read(scope, target, options.fresh ? 'server' : 'cache')),

    async list(given: AnyKind, { cluster, fresh, ...query }: Parameters<Operations['list']>[1] = {}) {
      const scope = scopeOf();
      const store = scope.store(cluster);
      const kind = await resolve(store, given);
      permit('reads', kind, store);
      if (query.namespace === '') throw new KubeSyncerError('the namespace is empty; leave it out to list all');
      const objects = await store.list(
        kind,
        kind.namespaced ? query : { selector: query.selector },
        fresh ? 'server' : 'cache',
      );
      return sortedByKey(objects.map((object) => scope.secrets.learn(object)));
    },

    createOrPatch(kind: AnyKind, options: CreateOrPatchOptions<KubeObject, {}>) {
      const namespace = options.namespace ?? options.owner?.metadata?.namespace;
      return on('owns', kind, { ...options, namespace }, (scope, target) => createOrPatch(scope, target, options));
    },

    patch: (
      kind: AnyKind,
      object: ObjectRef,
      edit: (draft: KubeObject, context: object) => unknown,
      options: Place = {},
    ) =>
      on('patches', kind, { ...options, ...keyOf(object) }, async (scope, target) => {
        const writer = options.key !== undefined && `${scope.operator} ${options.key}`;
        const desire = (current: StoredObject | undefined): KubeObject | undefined =>
          isSame(current, object)
            ? mutated(scope, target, current, { writer, mutate: (draft) => edit(draft, { current }) })
            : undefined;
        const outcome = await converge(scope, target, { from: 'cache', desire });
        if (outcome.change) scope.changed(outcome.change, undefined);
        return isSame(outcome.object, object) ? resultOf(scope, outcome, outcome.object) : undefined;
      }),

    patchStatus: (
      kind: AnyKind,
      object: ObjectRef,
      edit: (status: object, context: object) => unknown,
      options: Place = {},
    ) =>
      on('status', kind, { ...options, ...keyOf(object) }, async (scope, target) => {
        const outcome = await writeStatus(scope, target, {
          from: 'cache',
          uid: object.metadata?.uid,
          edit: (status, current) => callSync('mutate', () => edit(status, { current })),
        });
        if (outcome.change) scope.changed(outcome.change, undefined);
        return isSame(outcome.object, object) ? resultOf(scope, outcome, outcome.object) : undefined;
      }),

    delete: (kind: AnyKind, object: ObjectRef, options: Place & { unchanged?: boolean } = {}) =>
      on('deletes', kind, { ...options, ...keyOf(object) }, (scope, target) =>
        deleteExactly(scope, target, object, options.unchanged === true),
      ),

    event(object: ObjectRef, event: EventInput) {
      const scope = scopeOf();
      scope.event(ownerFrom(scope, object), event);
    },
  };
  return operations as Operations;
}

async function resolve(store: Store, kind: AnyKind): Promise<Target['kind']> {
  if (typeof kind?.apiVersion !== 'string' || typeof kind.kind !== 'string') {
    throw new KubeSyncerError('a kind is a built-in one, the result of defineKind, or { apiVersion, kind }');
  }
  const { plural, namespaced } = kind;
  return plural !== undefined && namespaced !== undefined ? { ...kind, plural, namespaced } : store.resolve(kind);
}

function keyOf({ metadata }: ObjectRef): Partial<ObjectKey> {
  return { namespace: metadata?.namespace, name: metadata?.name };
}

function isSame(current: StoredObject | undefined, { metadata }: ObjectRef): current is StoredObject {
  return current !== undefined && (metadata?.uid ?? current.metadata.uid) === current.metadata.uid;
}

function ownerFrom(scope: Scope, object: ObjectRef): Owner {
  const { apiVersion, kind, metadata } = object;
  const missing = Object.entries({
    apiVersion,
    kind,
    'metadata.name': metadata?.name,
    'metadata.uid': metadata?.uid,
  }).find(([, value]) => !value);
  if (missing)
    throw new KubeSyncerError(
      `the owner has no ${missing[0]}: pass the object as the server gave it, with its apiVersion and kind`,
    );
  scope.secrets.learn(object as KubeObject);
  return { apiVersion, kind, metadata: plainJson({ ...metadata, managedFields: undefined }) } as Owner;
}

function resultOf(scope: Scope, { change, patch = [] }: Outcome, object: KubeObject): WriteResult<unknown> {
  const operation = change && change.operation !== 'deleted' ? change.operation : 'unchanged';
  return { operation, object: object as Live<unknown>, patch: scope.secrets.patch(object, patch) };
}

async function createOrPatch(
  scope: Scope,
  target: Target,
  options: CreateOrPatchOptions<KubeObject, {}>,
): Promise<WriteResult<unknown>> {
  if (typeof options.mutate !== 'function') throw new KubeSyncerError('mutate must be a function');
  const owner = options.owner && ownerFrom(scope, options.owner);
  if (owner && (target.store !== scope.store() || !canReference(owner, target.key.namespace))) {
    throw new KubeSyncerError(
      `${target.object} cannot have an owner in another namespace, scope or cluster; a controller's owns can do that`,
    );
  }
  const terms = { byReference: true, sameCluster: true, adopt: options.adopt === true };
  const ownership = owner && new Ownership(owner, { operator: scope.operator }, terms);
  const writer = owner && options.key === undefined ? undefined : `${scope.operator} ${target.syncer}`;
  const mutate = (draft: KubeObject, current?: StoredObject): unknown =>
    options.mutate(draft as Draft<KubeObject>, { current: current as Live<KubeObject> | undefined });
  try {
    const outcome = await syncChild(scope, target, {
      from: owner ? 'children' : 'cache',
      ownership,
      writer,
      mutate,
      immutable: options.immutable,
      beforeWrite: async (current) => {
        if (current && ownership?.mayBeOrphan(current)) await rejectOrphan(target, ownership.owner);
      },
    });
    const { object } = outcome;
    if (!object)
      return { ...resultOf(scope, outcome, mutated(scope, target, undefined, { writer, mutate })), skipped: true };
    if (!object.metadata.deletionTimestamp || owner?.metadata.deletionTimestamp)
      return resultOf(scope, outcome, object);
  } catch (error) {
    if (owner && !isNamespaceTerminating(error)) scope.failed(owner, scope.failure(error, target));
    throw error;
  }
  throw new KubeSyncerError(`${target.object} is being deleted, and can be created again once it is gone`, {
    retryable: true,
  });
}

/** A reference put back on the word of an outdated owner would get the orphan collected. */
async function rejectOrphan({ store, object }: Target, owner: Owner): Promise<void> {
  if (owner.metadata.deletionTimestamp) return;
  const live = await store.get(await store.resolve(owner), owner.metadata, 'server');
  if (live?.metadata.uid !== owner.metadata.uid || live.metadata.deletionTimestamp)
    throw new KubeSyncerError(`${object} is left alone, as its owner has been deleted`, { retryable: true });
}

async function deleteExactly(
  scope: Scope,
  target: Target,
  { metadata }: ObjectRef,
  unchanged: boolean,
): Promise<boolean> {
  const { uid, resourceVersion = '' } = metadata ?? {};
  target.phase = 'delete';
  if (!uid || (unchanged && !resourceVersion))
    throw new KubeSyncerError('delete takes the object as it was read, so that a namesake is safe');
  const before = {
    apiVersion: target.kind.apiVersion,
    kind: target.kind.kind,
    metadata: { ...target.key, uid, resourceVersion },
  };
  scope.signal.throwIfAborted();
  try {
    const after = await target.store.delete(target.kind, before, { unchanged });
    scope.changed({ target, operation: 'deleted', before, after, paths: [], unstable: [] }, undefined);
    return true;
  } catch (error) {
    if (isApiError(error, 404, 409)) return false;
    throw error;
  }
}
