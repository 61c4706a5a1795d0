import { keepsConditions, type SyncController } from '../dsl/controller.js';
import { controllerId, finalizerOf, hasFinalizer } from '../engine/lifecycle/owner.js';
import { Inventory } from '../engine/pass/inventory.js';
import { syncedIn, type Synced } from '../engine/pass/outcome.js';
import type { PassResult } from '../engine/pass/run-pass.js';
import type { Decision } from '../engine/removal/candidate.js';
import { isWorkload } from '../engine/removal/workloads.js';
import { placedId, type Change } from '../engine/target.js';
import { annotationOf } from '../engine/writes/ownership-annotation.js';
import { storedCondition, type Condition } from '../kinds/conditions.js';
import { isReady } from '../kinds/readiness.js';
import type { KubeObject } from '../kinds/wire.js';
import { valueAt } from '../support/json.js';
import { impactOfRemoval, impactOfWrite, mayUseChildren, type Impact } from './impact.js';

/** What a planned pass tells about an upgrade of one owner. */
export interface Forecast {
  readonly impacts: readonly Impact[];
  /** Those of them that leave an object in its old form while they wait, in which it may use any child. */
  readonly impactsOnUsers: readonly Impact[];
  /** Whether the plan failed, or could not see all that the real pass will do. */
  readonly isIncomplete: boolean;
  /** Whether it would make or adopt data, which a rollback would then delete. */
  readonly addsData: boolean;
  /** Whether it would rewrite the owner, which another version would take for an edit. */
  readonly migrates: boolean;
  readonly isPaused: boolean;
  /** Whether no pass has worked on the owner yet. */
  readonly isNew: boolean;
  /** Whether the owner is unready already, before the new version has touched it. */
  readonly isUnready: boolean;
  /** The workloads that are ready now and may not stay so, by `placedId`. */
  readonly atStake: readonly string[];
  /** The workloads that are unready already, likewise. */
  readonly wereDown: readonly string[];
  /** Whether the plan failed before it had looked for all children, so that there may be more workloads. */
  readonly isBlind: boolean;
}

export function forecastOf(planned: PassResult): Forecast {
  const { scope, controller, found, outcomes, decisions, remainder, state } = planned;
  const { changes } = scope;
  const mayHaveLeftovers = hasFinalizer(found, finalizerOf(scope.operator, controller.name));
  const ofWrites = changes.flatMap(({ target, operation, before, after, sent, unstable, regenerates }) => {
    if (operation !== 'updated' || !before || isOwner(found, before)) return [];
    // A value that is made from the one before it is lost for good, just as a generated one is.
    const keepsChanging = unstable.some((path) => path.startsWith('data'));
    return (
      impactOfWrite({
        target,
        before,
        after: after ?? sent,
        regenerates: regenerates === true || keepsChanging,
      }) ?? []
    );
  });
  const ofRemoval = (one: Decision): Impact | Impact[] =>
    one.verdict.action === 'keep' ? [] : (impactOfRemoval(one, mayHaveLeftovers) ?? []);

  const firstChanges = new Map(changes.toReversed().map((change) => [placedId(change.target), change]));
  const asStored = ({ target, object }: Synced): KubeObject | undefined =>
    firstChanges.has(placedId(target)) ? firstChanges.get(placedId(target))?.before : object;
  const existing = syncedIn(outcomes).flatMap((synced) => {
    const stored = asStored(synced);
    return stored ? [{ ...synced, object: stored, isUp: isReady(stored) }] : [];
  });
  // The children of the steps that the plan did not reach, and those that would be pruned, are among its candidates.
  const workloads = [
    ...existing,
    ...decisions.flatMap(({ candidate }) => (candidate.type === 'child' ? candidate : [])),
  ].filter(({ object }) => isWorkload(object));
  const workloadsThatAre = (ready: boolean): string[] => [
    ...new Set(workloads.filter(({ object }) => isReady(object) === ready).map(({ target }) => placedId(target))),
  ];
  const down = new Set<unknown>(existing.filter(({ isUp }) => !isUp).map(({ object }) => object.metadata.uid));
  // Neither sign is enough alone: the new `ready` may be wrong, and the old version may have met a passing error.
  const waitsForChild = [...outcomes.values()].some(
    ({ waiting, output }) => waiting && [output].flat().some((one) => down.has(valueAt(one, ['metadata', 'uid']))),
  );
  const { status: wasReady = 'Unknown' } = conditionOf(controller, found, 'Ready') ?? {};

  const isUnseen = controller.steps.some((step) => {
    const outcome = outcomes.get(step);
    const mayCleanUp = step.declaration.cleanup && step.declaration.each && mayHaveLeftovers;
    return !outcome || (mayCleanUp && outcome.waiting !== undefined);
  });
  const hasHistory =
    mayHaveLeftovers ||
    wasReady !== 'Unknown' ||
    Inventory.of(found, controllerId(scope.operator, controller.name)).entries.length > 0 ||
    existing.some(({ owned }) => owned) ||
    decisions.some(({ candidate }) => candidate.type === 'child');
  const hasSeenAllChildren = state !== 'failed' && remainder?.unreachable.length === 0;
  return {
    impacts: [...ofWrites, ...decisions.flatMap(ofRemoval)],
    impactsOnUsers: [...ofWrites, ...decisions.filter(mayUseChildren).flatMap(ofRemoval)],
    isIncomplete: state === 'failed' || isUnseen || changes.some(({ refused }) => refused),
    addsData: changes.some((change) => addsData(found, change)),
    migrates: changes.some(({ target }) => target.syncer === 'migrate'),
    isPaused: state === 'paused',
    // A built-in kind has no status that would tell of the children that the plan could not look for.
    isNew: !hasHistory && (hasSeenAllChildren || keepsConditions(controller)),
    isUnready: waitsForChild || (wasReady === 'False' && state !== 'ready'),
    atStake: workloadsThatAre(true),
    wereDown: workloadsThatAre(false),
    isBlind: state === 'failed',
  };
}

/** Judges the write that would undo a change. An object that was created or adopted would be pruned. */
function addsData(owner: KubeObject, { target, before, after }: Change): boolean {
  if (!after || isOwner(owner, after)) return false;
  const undone = before && annotationOf(before)?.ownerUid === annotationOf(after)?.ownerUid ? before : undefined;
  return impactOfWrite({ target, before: after, after: undone })?.losesData === true;
}

/** A condition that the controller itself keeps on the owner. */
export function conditionOf(controller: SyncController, owner: KubeObject, type: string): Condition | undefined {
  return keepsConditions(controller) ? storedCondition(owner, type) : undefined;
}

export function isOwner(owner: KubeObject, object: KubeObject): boolean {
  return object.metadata.uid === owner.metadata.uid;
}
