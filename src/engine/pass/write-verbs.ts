import type { Step } from '../../dsl/syncer.js';
import { formatKey } from '../../kinds/kind.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { isApiError, KubeSyncerError } from '../../support/errors.js';
import { freeze } from '../../support/json.js';
import { placedId, type Target } from '../scope.js';
import { isNamespaceTerminating, syncChild } from '../writes/child.js';
import { converge, mutated, read, type Outcome } from '../writes/converge.js';
import { isCopy } from '../writes/marks.js';
import { canReference, Ownership, isOwnedOnlyBy, provenMark } from '../writes/ownership.js';
import { remove } from '../writes/remove.js';
import { aimAtNamed, ask, nameOf, placeOf, type ItemResult, type Place, type VerbRunner } from './evaluate.js';
import { entryId, type InventoryEntry } from './inventory.js';
import type { Pass } from './pass.js';

// No watch of ours tells when a namespace has gone and come back.
const namespacePollMs = 30_000;

export const owns: VerbRunner = async (pass, step, context) => {
  const { scope } = pass;
  const { declaration } = step;
  const place = placeOf(pass, step, context);
  const target = aimAtNamed(pass, step, place, nameOf(step, context));
  const twin = syncedTwin(pass, target, place);
  if (twin) return { output: twin, subject: target.object };

  const entry = entryFor(target, place);
  const earlier = pass.inventory.get(entryId(entry));
  const ownership = ownershipFor(pass, step, place);
  // Also when nothing is written: someone may have taken the finalizer off.
  if (ownership.needsFinalizer) await pass.holdOwner();
  try {
    const { object, settled } = await tolerateRefusal(pass, target, () =>
      syncChild(scope, target, {
        from: 'children',
        ownership,
        settled: earlier?.settled,
        immutable: declaration.immutable,
        mutate: (draft, current) => declaration.mutate?.(draft, { ...context, current }),
        // A child may have been collected or orphaned, after a deletion of its owner that we have yet to see.
        async beforeWrite(current) {
          if (current ? ownership.mayBeOrphan(current) : earlier) await pass.confirmOwner({ anew: Boolean(current) });
        },
        beforeDelete: () => pass.confirmOwner(),
      }),
    );
    if (!object || object.metadata.deletionTimestamp) return { waiting: `${target.object} is being deleted` };
    pass.inventory.set(entryId(entry), { ...entry, settled });
    pass.wanted.add(entryId(entry)).add(object.metadata.uid);
    pass.owned.set(placedId(target), { step, cluster: place.cluster, object });
    pass.synced.push({ target, object, owned: true });
    return { output: object, subject: target.object };
  } catch (error) {
    if (!isNamespaceTerminating(error)) throw error;
    pass.pollAfter(namespacePollMs);
    return { waiting: `namespace ${place.namespace} is being deleted` };
  }
};

/** What `owns` does while it is paused. */
export const observes: VerbRunner = async (pass, step, context) => {
  const place = placeOf(pass, step, context);
  const target = aimAtNamed(pass, step, place, nameOf(step, context));
  const object = await read(pass.scope, target, 'children');
  if (!object) return { waiting: `paused, and ${target.object} does not exist` };
  ownershipFor(pass, step, place).check(object);
  return { output: object, subject: target.object };
};

export const patches: VerbRunner = async (pass, step, context) => {
  const { scope, owner } = pass;
  const place = placeOf(pass, step, context);
  const target = aimAtNamed(pass, step, place, nameOf(step, context));
  const entry: InventoryEntry = { ...entryFor(target, place), patched: true };
  // Many owners can patch one object, and each has a record of its own.
  const writer = `${pass.id} ${step.key} ${formatKey(owner.metadata)}`;
  const { object, change, settled } = await tolerateRefusal(pass, target, () =>
    converge(scope, target, {
      from: 'cache',
      settled: pass.inventory.get(entryId(entry))?.settled,
      desire(current) {
        const mutate = (draft: KubeObject): unknown => step.declaration.mutate?.(draft, { ...context, current });
        return current && mutated(scope, target, current, { writer, mutate });
      },
    }),
  );
  if (change) scope.changed(change, owner);
  if (settled) {
    pass.inventory.set(entryId(entry), { ...entry, settled });
    pass.wanted.add(entryId(entry));
  }
  if (!object) return step.declaration.required ? { waiting: `${target.object} does not exist` } : {};
  pass.synced.push({ target, object, owned: false });
  return { output: object, subject: target.object };
};

export const deletes: VerbRunner = async (pass, step, context): Promise<ItemResult> => {
  const { scope, owner } = pass;
  const { isOurs, wait } = step.declaration;
  const target = aimAtNamed(pass, step, placeOf(pass, step, context), nameOf(step, context));
  const found = await read(scope, target, 'cache');
  if (!found) return {};

  const proof = (object: StoredObject): boolean => {
    target.phase = 'evaluate';
    if (isOurs) return ask('isOurs', () => isOurs(object, context));
    if (provenMark(object, scope.operator, owner.metadata.uid) || (isOwnedOnlyBy(object, owner) && !isCopy(object)))
      return true;
    throw new KubeSyncerError(
      `${target.object} has no reference to this owner, or has other owners; isOurs can vouch for it`,
    );
  };
  if (!proof(found)) return {};
  if (!found.metadata.deletionTimestamp) await pass.confirmOwner();
  const removal = await remove(scope, target, found, { proof, owner });
  return wait && removal === 'terminating' ? { waiting: `${target.object} is being deleted` } : {};
};

function ownershipFor({ scope, owner, controller }: Pass, { key, declaration }: Step, place: Place): Ownership {
  const sameCluster = place.store === scope.store();
  const keep = declaration.deletion === 'keep' || undefined;
  const terms = {
    sameCluster,
    byReference: sameCluster && canReference(owner, place.namespace),
    adopt: declaration.adopt === true,
  };
  return new Ownership(owner, { operator: scope.operator, controller: controller.name, syncer: key, keep }, terms);
}

function entryFor({ syncer, kind: { apiVersion, kind }, key }: Target, { cluster }: Place): InventoryEntry {
  return { syncer, apiVersion, kind, ...key, cluster };
}

/** Two names of one cluster give a fan-out the same object twice, which is fine. Any other repeat would flap. */
function syncedTwin(pass: Pass, target: Target, place: Place): StoredObject | undefined {
  const twin = pass.owned.get(placedId(target));
  if (!twin || (twin.step.key === target.syncer && twin.cluster !== place.cluster)) return twin?.object;
  throw new KubeSyncerError(`${target.object} was already synced in this pass, by "${twin.step.key}"`);
}

/** A plan notes a refusal and goes on as if the write had worked, so that it still shows the rest. */
async function tolerateRefusal(pass: Pass, target: Target, write: () => Promise<Outcome>): Promise<Outcome> {
  try {
    return await write();
  } catch (error) {
    const { attempt, phase } = target;
    const isRefusal = (phase === 'create' || phase === 'patch') && isApiError(error, 400, 403, 404, 413, 422);
    if (!pass.scope.isPreview || !attempt || !isRefusal) throw error;
    pass.refusals.push({ target, error: pass.scope.failure(error, target), position: pass.scope.changes.length });
    const metadata = { uid: `refused ${placedId(target)}`, resourceVersion: '', ...attempt.sent.metadata };
    return { object: freeze({ ...attempt.sent, metadata }) };
  }
}
