import type { CreateOrPatchOptions, ObjectRef, WriteResult } from '../dsl/operations.js';
import type { Draft, KubeObject, Live, StoredObject } from '../kinds/wire.js';
import { callSync } from '../patch/draft.js';
import { plainJson } from '../patch/plain-json.js';
import { KubeSyncerError } from '../support/errors.js';
import { during, isNamespaceTerminating } from './failure.js';
import type { Situation } from './removal/candidate.js';
import { decide } from './removal/decide.js';
import { withOwnedClaims } from './removal/owned-claims.js';
import { carryOut } from './removal/remove.js';
import type { Scope } from './scope.js';
import type { Target } from './target.js';
import { syncChild } from './writes/child.js';
import { mutated, type Written } from './writes/converge.js';
import { canReference, Ownership, type Owner } from './writes/ownership.js';

export function ownerFrom(scope: Scope, object: ObjectRef): Owner {
  const { apiVersion, kind, metadata } = object;
  const missing = Object.entries({
    apiVersion,
    kind,
    'metadata.name': metadata?.name,
    'metadata.uid': metadata?.uid,
  }).find(([, value]) => !value);
  if (missing)
    throw new KubeSyncerError(
      `the owner has no ${missing[0]}: pass the object as the server gave it, with its apiVersion and kind, which fromModel adds to a client-node model`,
    );
  scope.secrets.learn(object as KubeObject);
  return { apiVersion, kind, metadata: plainJson({ ...metadata, managedFields: undefined }) } as Owner;
}

/** What the author's code is told of its write. It must not go on as if a patch that was left for later had been made. */
export function resultOf(scope: Scope, written: Written, object: KubeObject): WriteResult<unknown> {
  const { change, patch = [], withheld } = written;
  if (withheld) throw new KubeSyncerError(`it is not patched yet, since ${withheld.reason}`, { retryable: true });
  const operation = change && change.operation !== 'deleted' ? change.operation : 'unchanged';
  return { operation, object: object as Live<unknown>, patch: scope.secrets.patch(object, patch) };
}

export async function createOrPatch(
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
  const { ignoreChanges } = options;
  const terms = { byReference: true, sameCluster: true, adopt: options.adopt === true };
  const ownership = owner && new Ownership(owner, { operator: scope.operator }, terms);
  const writer = owner && options.key === undefined ? undefined : `${scope.operator} ${target.syncer}`;
  const mutate = (draft: KubeObject, current?: StoredObject): unknown =>
    options.mutate(draft as Draft<KubeObject>, { current: current as Live<KubeObject> | undefined });
  try {
    const written = await syncChild(scope, target, {
      from: owner ? 'children' : 'cache',
      ownership,
      writer,
      mutate,
      immutable: options.immutable,
      ignoreChanges: typeof ignoreChanges === 'function' ? callSync('ignoreChanges', ignoreChanges) : ignoreChanges,
      confirmOwner: () => during(target, 'read', () => rejectOrphan(target, owner)),
      async remove(replaced) {
        const candidate = await withOwnedClaims(replaced);
        const objection: Situation['objection'] = (decision) => scope.restraint.againstRemoval(decision);
        const situation: Situation = { steps: [], outcomes: new Map(), wishes: new Map(), objection };
        return carryOut(scope, candidate, {
          owner,
          judge: (one) => decide(one, situation),
          confirm: () => Promise.resolve(),
        });
      },
    });
    const { object } = written;
    if (!object)
      return { ...resultOf(scope, written, mutated(scope, target, undefined, { writer, mutate })), skipped: true };
    if (!object.metadata.deletionTimestamp || owner?.metadata.deletionTimestamp)
      return resultOf(scope, written, object);
  } catch (error) {
    if (owner && !isNamespaceTerminating(error))
      scope.failed(owner, scope.failure(error, { ...target, phase: 'mutate' }));
    throw error;
  }
  throw new KubeSyncerError(`${target.object} is being deleted, and can be created again once it is gone`, {
    retryable: true,
  });
}

/** Checks that the owner exists. After an orphaning delete, a restored reference would get the child collected. */
async function rejectOrphan({ store, object }: Target, owner: Owner | undefined): Promise<void> {
  if (!owner) return;
  const live = await store.get(await store.resolve(owner), owner.metadata, 'server');
  if (live?.metadata.uid !== owner.metadata.uid || live.metadata.deletionTimestamp)
    throw new KubeSyncerError(`${object} is left alone, as its owner has been deleted`, { retryable: true });
}
