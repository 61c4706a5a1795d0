import { holdsData } from '../../dsl/check-placement.js';
import { dependsOn } from '../../dsl/graph.js';
import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { targetOf } from '../scope.js';
import type { Mark } from '../writes/marks.js';
import { canReference, isOwnedBy } from '../writes/ownership.js';
import { remove } from '../writes/remove.js';
import { findStrays, markOfChild, warnUnreachable, type Child } from './children.js';
import type { Pass } from './pass.js';
import { isDenied, isDone, lacksInput } from './steps.js';

/** Deletes the children that the steps have shown to be unwanted. */
export async function prune(pass: Pass): Promise<void> {
  for (const child of await findStrays(pass, 'children')) {
    const concerned = witnesses(pass, child).flatMap((step) => withDependents(pass, step));
    const isUnwanted = concerned.every((step) => hasSpoken(pass, step));
    pass.prunedAfter.set(child.object.metadata.uid, [...new Set(concerned)]);
    if (isUnwanted && !isKept(pass, child.mark) && !child.object.metadata.deletionTimestamp) await pass.confirmOwner();
    if (isUnwanted) await dispose(pass, child);
    else if (!isKept(pass, child.mark) && !isOwnedBy(child.object, pass.owner)) pass.needsFinalizer = true;
  }
}

/** Deletes the children that the garbage collector cannot know about, the latest syncer's first. */
export async function pruneUnreferenced(pass: Pass): Promise<void> {
  const position = ({ mark }: Child): number => pass.controller.steps.findIndex(({ key }) => key === mark.syncer);
  // From the server: the cache may lack a child whose create was never answered.
  const children = await findStrays(pass, 'server');
  for (const child of children.sort((a, b) => position(b) - position(a))) {
    // Not judged by its reference: the collector takes that off the orphans, and may be done before this pass begins.
    const isCollectors =
      child.store === pass.scope.store() && canReference(pass.owner, child.object.metadata.namespace);
    if (!isCollectors) await dispose(pass, child);
  }
}

/**
 * The steps that could want a child. That is the one that made it, if it is still there. If not, its key may have been
 * renamed, so it is every step of the kind; and for a kind that holds data, it always is.
 */
function witnesses({ controller }: Pass, { kind, mark }: Child): Step[] {
  const ofKind = controller.steps.filter(
    ({ declaration }) =>
      declaration.verb === 'owns' && declaration.kind && groupKind(declaration.kind) === groupKind(kind),
  );
  const maker = ofKind.find(({ key }) => key === mark.syncer);
  return maker && !holdsData(kind) ? [maker] : ofKind;
}

function hasSpoken(pass: Pass, step: Step): boolean {
  return isDone(pass, step) && !pass.results.get(step)?.paused && !lacksInput(pass, step);
}

/** The mark lacks `keep` if the syncer stopped wanting the child in the very version that declared it. */
function isKept({ controller }: Pass, { keep, syncer }: Mark): boolean {
  return keep ?? controller.steps.some(({ key, declaration }) => key === syncer && declaration.deletion === 'keep');
}

/** Until its dependents are done as well, they may still use the old child, as pods do a renamed ConfigMap. */
function withDependents({ controller }: Pass, step: Step): Step[] {
  return controller.steps.filter((other) => other === step || dependsOn(other, step));
}

async function dispose(pass: Pass, { store, kind, object, mark, entries }: Child): Promise<void> {
  const target = pass.aim(targetOf(mark.syncer ?? 'prune', store, kind, object.metadata));
  const proof = (current: StoredObject): boolean => {
    const currentMark = markOfChild(pass, current);
    return currentMark !== undefined && !isKept(pass, currentMark);
  };
  try {
    await remove(pass.scope, target, object, { proof, owner: pass.owner });
    for (const id of entries) pass.inventory.delete(id);
  } catch (error) {
    // A kind that is now only read or kept leaves the operator able to see the child and unable to delete it.
    const steps = witnesses(pass, { store, kind, object, mark, entries });
    if (steps.some(({ declaration }) => declaration.deletion !== 'keep') || !isDenied(error)) throw error;
    for (const [id, entry] of pass.inventory) if (entries.includes(id)) warnUnreachable(pass, id, entry);
  }
}
