import { readVerbs, type LocalAccess } from '../../dsl/access.js';
import type { Declaration } from '../../dsl/syncer.js';
import { isSecret, type KindInfo } from '../../kinds/kind.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { clone, valueAt } from '../../support/json.js';
import { causeOf, during, isNamespaceTerminating } from '../failure.js';
import { accessToOwnedClaims } from '../removal/owned-claims.js';
import type { Change } from '../target.js';
import { syncChild, type ChildIntent } from '../writes/child.js';
import { converge, mutated, read } from '../writes/converge.js';
import { hasKeepMark } from '../writes/keep-mark.js';
import { annotationOf } from '../writes/ownership-annotation.js';
import { canReference, Ownership, provenAnnotation } from '../writes/ownership.js';
import { keepIfWithheld } from '../writes/retie.js';
import type { Named } from './location.js';
import type { ItemOutcome, StepContext, StepRun } from './verb.js';
import { ignoredPaths, pastRefusal } from './writing.js';

// What `owns` and `applies` share: one child, from its access to its write.

/** One child that a step wants. */
export interface WantedChild extends Named, Pick<ChildIntent, 'mutate'> {
  readonly once?: string | undefined;
  /** Treats this one child as `deletion: 'keep'` does. */
  readonly isKept?: boolean;
}

/** Ends an item that has to wait before it may write. */
class NotYet extends Error {}

/** Ties a child as a kept one if the child itself asks for that, which shows only once it has been read. */
class StepOwnership extends Ownership {
  readonly #ifKept: Ownership;

  constructor(
    private readonly declaration: Declaration,
    ...[owner, annotation, terms]: ConstructorParameters<typeof Ownership>
  ) {
    super(owner, annotation, terms);
    this.#ifKept = new Ownership(owner, { ...annotation, keep: true }, terms);
  }

  override apply(child: KubeObject): KubeObject {
    return hasKeepMark(this.declaration, child) ? this.#ifKept.apply(child) : super.apply(child);
  }
}

// No watch of ours tells when a namespace has gone and come back.
const namespacePollMs = 30_000;

export function accessToChildren(declaration: Declaration, kind: KindInfo): LocalAccess[] {
  const { deletion, immutable, oncePer, ifServed } = declaration;
  const deletes = deletion !== 'keep' || immutable === 'recreate' || oncePer !== undefined;
  const verbs = [...readVerbs, 'create', 'patch', ...(deletes ? ['delete'] : [])];
  return [
    { kind, verbs, cache: 'children', optional: false, ifServed },
    ...(immutable === 'recreate' ? accessToOwnedClaims(kind) : []),
  ];
}

/** A child that cannot have an owner reference needs the finalizer. */
export function writesOwner(declaration: Declaration, ownerKind: KindInfo, kinds: readonly KindInfo[]): boolean {
  const { cluster, namespace, otherNamespaces, deletion, oncePer } = declaration;
  const leavesNamespace = Boolean(namespace ?? otherNamespaces) || kinds.some(({ namespaced }) => !namespaced);
  const isElsewhere = cluster !== undefined || (ownerKind.namespaced && leavesNamespace);
  return oncePer !== undefined || (deletion !== 'keep' && isElsewhere);
}

export function syncOwned(run: StepRun, context: StepContext, child: WantedChild): Promise<ItemOutcome> {
  const ignoreChanges = ignoredPaths(run, context);
  return run.exclusively(child.target, child.cluster, async () => {
    const ownership = ownershipOf(run, child, child.once);
    const { needsFinalizer } = ownership;
    // Also when nothing is written, since someone may have taken the finalizer off.
    if (needsFinalizer) await run.handle.hold(run.step.key);
    try {
      if (child.once !== undefined) await removeEarlierRun(run, child);
      return { needsFinalizer, ...(await write(run, child, { ownership, ignoreChanges })) };
    } catch (error) {
      const cause = causeOf(error);
      if (cause instanceof NotYet) return { needsFinalizer, waiting: cause.message };
      if (!isNamespaceTerminating(error)) throw error;
      return {
        needsFinalizer,
        waiting: `namespace ${child.namespace} is being deleted`,
        againAfterMs: namespacePollMs,
      };
    }
  });
}

async function write(
  { scope, step, handle, inventory, remove, makeRoom }: StepRun,
  child: WantedChild,
  { ownership, ignoreChanges }: Pick<ChildIntent, 'ignoreChanges'> & { ownership: Ownership },
): Promise<ItemOutcome> {
  const { target, cluster, mutate } = child;
  const { immutable, deleteBeforeCreate } = step.declaration;
  const listed = inventory.find({ target, cluster, owned: true });
  const writing = syncChild(scope, target, {
    from: 'children',
    settled: listed?.settled,
    ownership,
    immutable,
    ignoreChanges,
    mutate,
    confirmOwner: () => handle.confirm(step.key, { anew: true }),
    remove: (candidate) => remove(scope, { ...candidate, step }),
    async beforeWrite(current, losesData) {
      // A missing child may have been garbage-collected after a deletion of its owner that we have not seen yet.
      if (losesData || (!current && listed)) await handle.confirm(step.key);
      const inTheWay = deleteBeforeCreate ? await makeRoom(scope) : undefined;
      if (inTheWay && !current) throw new NotYet(`${inTheWay.object} has to be gone first`);
    },
  });
  const { object, settled, change, withheld } = await pastRefusal(scope, target, writing);
  if (!object || object.metadata.deletionTimestamp) return { waiting: `${target.object} is being deleted` };
  // The old form may be ready, and the work would then be recorded as done without its patch.
  if (withheld && child.once !== undefined)
    return { waiting: `${target.object} is not patched yet, since ${withheld.reason}` };
  // A Secret that was recreated has the values of the old one.
  const isFresh =
    change && isSecret(object) && !scope.changes.some((one) => one.target === target && one.operation === 'deleted');
  const generatedKeys = isFresh
    ? () =>
        keysThatVary(change, (before) => mutated(scope, target, before, { mutate: (draft) => mutate(draft, before) }))
    : undefined;
  return {
    output: object,
    subject: target.object,
    synced: { target, object, cluster, settled, generatedKeys, owned: true },
  };
}

/** The new keys of a Secret for which `mutate` gives another value when it is run again. */
function keysThatVary(
  { before, sent }: Change,
  mutateAgain: (before: StoredObject | undefined) => KubeObject,
): string[] {
  const added = Object.keys(sent?.['data'] ?? {}).filter((key) => !valueAt(before, ['data', key]));
  const again = added.length > 0 ? mutateAgain(before) : undefined;
  return added.filter((key) => valueAt(again, ['data', key]) !== valueAt(sent, ['data', key]));
}

/** A finished Job of the same name would look ready, and the run for the new value would never happen. */
async function removeEarlierRun(run: StepRun, child: WantedChild): Promise<void> {
  const [{ scope, step, remove }, { target, once }] = [run, child];
  const object = await read(scope, target, 'children');
  const earlier = object && annotationOf(object);
  if (!object || earlier?.once === undefined || earlier.once === once) return;
  const proof = (current: StoredObject): boolean => {
    during(target, 'mutate', () => ownershipOf(run, child, undefined).check(current));
    return provenAnnotation(current, scope.operator, earlier.ownerUid)?.once === earlier.once;
  };
  const removal = await remove(scope, {
    type: 'replaced',
    step,
    target,
    object,
    proof,
    reason: 'oncePer has a new value',
  });
  if (removal !== 'gone') throw new NotYet(`${target.object} of the earlier value of oncePer has to be gone first`);
}

/** Gives a child without running `mutate`, and never creates it. One that is done still has its ownership kept right. */
export async function observeChild(run: StepRun, child: Named, why: 'paused' | 'done'): Promise<ItemOutcome> {
  const { scope, step, handle } = run;
  const { target, cluster } = child;
  const found = await read(scope, target, 'children');
  if (!found) return why === 'paused' ? { waiting: `paused, and ${target.object} does not exist` } : {};
  const ownership = ownershipOf(run, child, annotationOf(found)?.once);
  const { needsFinalizer } = ownership;
  during(target, 'read', () => ownership.check(found));
  if (why === 'paused') return { output: found, subject: target.object };

  if (needsFinalizer) await handle.hold(step.key);
  const written = await converge(scope, target, {
    from: found,
    desire(current) {
      if (current?.metadata.uid !== found.metadata.uid || current.metadata.deletionTimestamp) return undefined;
      ownership.check(current);
      return ownership.apply(clone(current));
    },
    // An orphaning delete of the owner takes the reference off. Putting it back would get the child collected.
    beforeWrite: () => handle.confirm(step.key, { anew: true }),
  });
  if (written.change) scope.changed(written.change, run.owner);
  const { object } = await keepIfWithheld(scope, target, ownership, written);
  return { output: object, needsFinalizer, synced: object && { target, object, cluster, owned: true } };
}

function ownershipOf(
  run: StepRun,
  { store, namespace, isKept }: Omit<WantedChild, 'mutate'>,
  once: string | undefined,
): Ownership {
  const { scope, step, owner, handle } = run;
  const sameCluster = store === scope.store();
  const keep = step.declaration.deletion === 'keep' || isKept === true || undefined;
  const annotation = { operator: scope.operator, controller: handle.controller.name, syncer: step.key, keep, once };
  const byReference = sameCluster && canReference(owner, namespace);
  const { otherVersions } = handle.controller.kind;
  const terms = { sameCluster, byReference, adopt: step.declaration.adopt === true, otherVersions };
  return new StepOwnership(step.declaration, owner, annotation, terms);
}
