import memoize from 'lodash/memoize.js';
import type { SyncController } from '../../dsl/controller.js';
import { dependsOn } from '../../dsl/graph.js';
import type { Step } from '../../dsl/syncer.js';
import { isReady } from '../../kinds/readiness.js';
import type { StoredObject } from '../../kinds/wire.js';
import { isUnserved } from '../failure.js';
import { controllerId } from '../lifecycle/owner.js';
import { readProgress } from '../lifecycle/progress.js';
import type { Pass } from '../pass/pass.js';
import { placedId, targetOf } from '../target.js';
import { annotationOf, ownerLabel, type OwnershipAnnotation } from '../writes/ownership-annotation.js';
import { provenAnnotation } from '../writes/ownership.js';
import type { Unasked } from './candidate.js';
import { isGone, peersOf } from './heirs.js';
import { declaredSites, ownedKindsOf } from './sites.js';
import { foreseeChildren, isRecordedAsDone } from './wishes.js';
import { hasOldPods, hasUncountedPods, isMountable, mayRunPods, runsPods } from './workloads.js';

/** How far a peer's step has come. This pass has no outcome for it, so its children have to tell. */
interface Headway {
  readonly isDone: boolean;
  /** The children that may still run pods of an earlier template. */
  readonly rolling: readonly StoredObject[];
}

/**
 * A syncer that is gone from this controller may have moved to a peer, and so may the workloads that mount its child.
 * This notes the peers' steps that such a child has to wait for, as it would if they were this controller's.
 */
export async function withAwaitedPeers(pass: Pass, children: readonly Unasked[]): Promise<readonly Unasked[]> {
  const { owner, handle } = pass;
  const open = children.filter(
    ({ annotation: { keep, ownerUid, syncer }, heir }) =>
      !keep && !heir && ownerUid === owner.metadata.uid && isGone(pass, syncer),
  );
  if (open.length === 0 || handle.isLeaving) return children;
  const awaited = new Map(open.map((child) => [child, new Array<Step>()]));
  for (const { peer, view } of peersOf(pass)) {
    const headwayOf = memoize((step: Step) => lookAt(pass, peer, view, step));
    for (const [{ annotation, object }, steps] of awaited) {
      const maker = peer.steps.find(({ key }) => key === annotation.syncer);
      if (maker?.declaration.deleteBeforeCreate) continue;
      const isBeside = ({ metadata }: StoredObject): boolean => metadata.namespace === object.metadata.namespace;
      for (const step of peer.steps) {
        const isUser = maker !== undefined && (step === maker || dependsOn(step, maker));
        const mayMount = isMountable(object) && ownedKindsOf(step).some(mayRunPods);
        if (!isUser && !mayMount) continue;
        const headway = await headwayOf(step);
        if (!headway || (isUser && !headway.isDone) || (mayMount && headway.rolling.some(isBeside))) steps.push(step);
      }
    }
  }
  return children.map((child) => ({ ...child, awaitedPeers: awaited.get(child) }));
}

/** Gives nothing if the step's children cannot be listed, which the peer reports in its own pass. */
async function lookAt(
  pass: Pass,
  peer: SyncController,
  view: Pass | undefined,
  step: Step,
): Promise<Headway | undefined> {
  const { scope, owner } = pass;
  const { ready, immutable, ifServed } = step.declaration;
  const targets = view && foreseeChildren(view, step, new Map());
  const named = targets && new Set(targets.map(placedId));
  // This controller may have a syncer of the same key.
  const hasKey = ({ controller, syncer }: OwnershipAnnotation): boolean =>
    syncer === step.key && (controller === peer.name || (controller === pass.controller.name && isGone(pass, syncer)));
  const selector = { [ownerLabel]: owner.metadata.uid };
  const found = new Map<string, StoredObject>();
  const sites = declaredSites({ ...pass, controller: { ...peer, steps: [step], retired: [] } });
  for (const { store, kind, namespace } of sites) {
    const objects = await store
      .list(kind, { namespace, selector }, 'children')
      .catch((error: unknown) => (isUnserved(error) ? [] : undefined));
    if (!objects) return undefined;
    for (const object of objects) {
      const id = placedId(targetOf(step.key, store, kind, object.metadata));
      const annotation = provenAnnotation(object, scope.operator, owner.metadata.uid);
      if (annotation && (named ? named.has(id) : hasKey(annotation))) found.set(id, object);
    }
  }

  const objects = [...found.values()];
  const isTakenOver = (object: StoredObject): boolean => annotationOf(object)?.controller === peer.name;
  const mayRunOldPods = (object: StoredObject): boolean =>
    isTakenOver(object)
      ? hasOldPods(object) || (immutable === 'recreate' && hasUncountedPods(object))
      : runsPods(object);
  const isComplete = ifServed === true || found.size >= (named?.size ?? 0);
  // A child whose `oncePer` work is done may be gone for good, as a finished Job is after its time to live.
  const { done } = readProgress(pass.handle.stored, controllerId(scope.operator, peer.name));
  const isOver = view !== undefined && isRecordedAsDone(view, step, done);
  return {
    isDone: isOver || (isComplete && objects.every((object) => isTakenOver(object) && (!ready || isReady(object)))),
    rolling: objects.filter(mayRunOldPods),
  };
}
