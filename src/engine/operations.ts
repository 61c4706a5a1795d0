import type {
  CreateOrPatchOptions,
  DeleteOptions,
  ExecOptions,
  EventInput,
  KindLike,
  ObjectRef,
  Operations,
} from '../dsl/operations.js';
import { accessByUse, accessOfUses, readVerbs, type LocalAccess } from '../dsl/access.js';
import type { Uses } from '../dsl/reconciler.js';
import { Pod } from '../kinds/builtin.js';
import { groupKind, type KindInfo, type KindRef, type ObjectKey } from '../kinds/kind.js';
import { nameFault } from '../kinds/names.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { callSync } from '../patch/draft.js';
import { isApiError, KubeSyncerError } from '../support/errors.js';
import { createOrPatch, ownerFrom, resultOf } from './create-or-patch.js';
import { causeOf, during } from './failure.js';
import { deleteObject } from './removal/remove.js';
import type { Scope } from './scope.js';
import type { Store } from './stores/store.js';
import { targetOf, type Target } from './target.js';
import { sortedByKey } from './verbs/lists.js';
import { converge, mutated, read } from './writes/converge.js';
import { writeStatus } from './writes/status.js';

/** Throws if a kind may not be used in this way. */
type Permit = (use: keyof Uses, kind: KindRef, store: Store) => void;

type AnyKind = KindLike<unknown, unknown>;
type Where = Partial<ObjectKey> & { readonly cluster?: string | undefined; readonly key?: string | undefined };

const verbOf: Record<keyof Uses, string> = {
  reads: 'get',
  owns: 'create',
  patches: 'patch',
  status: 'patch',
  deletes: 'delete',
  evicts: 'create',
  execs: 'create',
};

/** Operations that refuse whatever `declared` does not cover, so that the derived RBAC cannot fall behind the code. */
export function declaredOperations(scope: Scope, who: string, declared: readonly LocalAccess[]): Operations {
  return createOperations(
    () => scope,
    (use, kind, store) => {
      const isDeclared = declared.some(
        (access) =>
          groupKind(access.kind) === groupKind(kind) &&
          scope.store(access.cluster) === store &&
          access.subresource === accessByUse[use].at(-1)?.subresource &&
          access.verbs.includes(verbOf[use]),
      );
      if (!isDeclared)
        throw new KubeSyncerError(`${who} must list ${kind.kind} under uses.${use}, for cluster ${store.cluster}`);
    },
  );
}

/** The operations of an external syncer or a `finalize` hook, which may also read the owner's kind. */
export function operationsFor(scope: Scope, who: string, ownerKind: KindInfo, uses: Uses | undefined): Operations {
  return declaredOperations(scope, who, [{ kind: ownerKind, verbs: readVerbs }, ...accessOfUses(uses)]);
}

/** Single reads and writes. `scopeOf` gives each call a scope of its own, or all of them that of one reconcile. */
export function createOperations(scopeOf: () => Scope, permit: Permit = () => undefined): Operations {
  /** Runs one operation on one object, and makes a `SyncError` of whatever goes wrong. */
  async function on<T>(
    use: keyof Uses,
    given: AnyKind,
    where: Where,
    work: (scope: Scope, target: Target) => Promise<T>,
  ): Promise<T> {
    const scope = scopeOf();
    const store = scope.store(where.cluster);
    const kind = await resolve(store, given);
    permit(use, kind, store);
    const fault = nameFault({ kind: kind.kind }, where.name as string);
    if (fault) throw new KubeSyncerError(`the name of the ${kind.kind} ${fault}`);
    const key = { namespace: where.namespace ?? store.defaultNamespace, name: where.name as string };
    const target = targetOf(where.key ?? kind.kind, store, kind, key);
    return work(scope, target).catch((error: unknown) =>
      Promise.reject(scope.failure(error, { ...target, phase: 'mutate' })),
    );
  }

  const operations: Record<keyof Operations, (...parameters: never[]) => unknown> = {
    get: (kind: AnyKind, options: Where & { fresh?: boolean }) =>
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
      options: Where = {},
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
      options: Where = {},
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

    delete: (kind: AnyKind, object: ObjectRef, options: DeleteOptions = {}) =>
      on('deletes', kind, { ...options, ...keyOf(object) }, (scope, target) =>
        deleteExactly(scope, target, object, options),
      ),

    evict: (pod: ObjectRef, options: Where = {}) =>
      on('evicts', Pod, { ...options, ...keyOf(pod) }, async (scope, target) => {
        try {
          return (await deleteExactly(scope, target, pod, { evict: true })) ? 'evicted' : 'gone';
        } catch (error) {
          const cause = causeOf(error);
          if (isApiError(cause, 429) && cause.reason === 'DisruptionBudget') return 'blocked';
          throw error;
        }
      }),

    exec: (pod: ObjectRef, { cluster, signal, ...command }: ExecOptions) =>
      on('execs', Pod, { cluster, ...keyOf(pod) }, (scope, target) =>
        during(target, 'external', () =>
          target.store.exec(target.key, command, signal ? AbortSignal.any([signal, scope.signal]) : scope.signal),
        ),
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

/** Deletes the very object that the caller has read. The caller decides, so there is no verdict to ask for. */
async function deleteExactly(
  scope: Scope,
  target: Target,
  given: ObjectRef,
  { unchanged = false, propagation, evict }: DeleteOptions & { readonly evict?: boolean },
): Promise<boolean> {
  const { uid, resourceVersion = '' } = given.metadata ?? {};
  const { apiVersion, kind } = target.kind;
  try {
    return await during(target, 'delete', async () => {
      if (!uid || (unchanged && !resourceVersion))
        throw new KubeSyncerError('delete takes the object as it was read, so that another of its name is safe');
      const object = { apiVersion, kind, metadata: { ...target.key, uid, resourceVersion } };
      const objection = scope.restraint.againstWrite({ target, before: { ...given, ...object } });
      if (objection) throw new KubeSyncerError(`it is not deleted yet, since ${objection}`, { retryable: true });
      await deleteObject(scope, target, object, { unchanged, propagation, evict });
      return true;
    });
  } catch (error) {
    if (isApiError(causeOf(error), 404, 409)) return false;
    throw error;
  }
}
