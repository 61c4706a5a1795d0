import { holdsData } from '../dsl/check-placement.js';
import { dependsOn } from '../dsl/graph.js';
import type { Step } from '../dsl/syncer.js';
import type { PassResult } from '../engine/pass/run-pass.js';
import type { Decision } from '../engine/removal/candidate.js';
import { dataLost, needsRestart, restarts } from '../engine/removal/consequences.js';
import { isWorkload } from '../engine/removal/workloads.js';
import type { ProposedWrite } from '../engine/restraint.js';
import { changedValues } from '../engine/writes/data-loss.js';
import { groupKind, isSecret, type KindRef } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { equal, valueAt } from '../support/json.js';

/** A change that is not harmless. The plan and the real pass are judged by the same two functions. */
export interface Impact {
  /** Such as `delete PersistentVolumeClaim shop/data`. It holds names, and never values. */
  readonly what: string;
  readonly losesData: boolean;
}

export function impactOfWrite({ target, before, after, regenerates }: ProposedWrite): Impact | undefined {
  const { object, kind } = target;
  if (!after)
    return { what: `delete ${object}`, losesData: isCustom(kind) || dataLost(before, undefined) !== undefined };
  const values = [...changedValues(before, after).values()];
  // A generated password that is erased cannot be made again, just as if its Secret had been deleted.
  if (values.includes('')) return { what: `erase values of ${object}`, losesData: true };
  if (regenerates && values.length > 0) return { what: `regenerate values of ${object}`, losesData: true };
  if (dataLost(before, after)) {
    const what = isWorkload(before) ? `scale down ${object} and delete claims` : `drop fields from ${object}`;
    return { what, losesData: true };
  }
  const changes = (...path: string[]): boolean => !equal(valueAt(before, path), valueAt(after, path));
  const replicasOf = (one: KubeObject): number => Number(valueAt(one, ['spec', 'replicas']) ?? 1);
  const impact = (verb: string): Impact => ({ what: `${verb} ${object}`, losesData: false });
  if (values.length > 0) return impact('overwrite values of');
  if (restarts(before, after) || needsRestart(before, after)) return impact('restart');
  if (isWorkload(before) && replicasOf(after) < replicasOf(before)) return impact('scale down');
  if (groupKind(before) === 'Pod' && changes('spec', 'containers')) return impact('restart');
  // The resource's own operator may restart pods for it.
  return isCustom(kind) && changes('spec') ? impact('change the spec of') : undefined;
}

/** `mayHaveLeftovers` is false for an owner without the finalizer, which has had no external effect to clean up. */
export function impactOfRemoval({ candidate, verdict }: Decision, mayHaveLeftovers: boolean): Impact | undefined {
  if (candidate.type === 'external')
    return mayHaveLeftovers ? { what: `run the cleanup of ${candidate.step.key}`, losesData: true } : undefined;
  const { target, object, proof } = candidate;
  if (object.metadata.deletionTimestamp || !holds(() => proof(object))) return undefined;
  if (candidate.type !== 'replaced') return impactOfWrite({ target, before: object });
  // A Secret hands its values to its replacement, and an orphaning delete leaves the pods and their claims.
  const handsOver = isSecret(object) || (verdict.action === 'remove' && verdict.propagation === 'Orphan');
  const after = handsOver ? candidate.replacement : undefined;
  const losesData = impactOfWrite({ target, before: object, after })?.losesData === true;
  return { what: `replace ${target.object}`, losesData };
}

/** Whether an object that stays, although it was to be removed, may go on using the owner's other children. */
export function mayUseChildren({ candidate }: Decision): boolean {
  return candidate.type !== 'external' && (isWorkload(candidate.object) || isCustom(candidate.target.kind));
}

/** Deleting a custom resource may take anything along, through owner references or through its own operator. */
export function isCustom(kind: KindRef & { readonly builtin?: boolean | undefined }): boolean {
  return kind.builtin !== true && kind.apiVersion.includes('.');
}

/** Whether the same version could delete data in a later pass. Once it is recorded, nothing asks for approval. */
export function mayDeleteLater(result: PassResult, mayHaveLeftovers: boolean): boolean {
  const { controller, outcomes, decisions, remainder } = result;
  const isPending = ({ verdict }: Decision): boolean =>
    verdict.action === 'wait' || (verdict.action === 'keep' && !verdict.forGood);
  const denied = [...outcomes].flatMap(([step, { gap }]) => (gap === 'denied' ? step : []));
  const awaitsGrant = (step: Step): boolean => denied.some((one) => one === step || dependsOn(step, one));
  return (
    remainder?.hasUnsearched === true ||
    remainder?.unreachable.some(mayHoldData) === true ||
    decisions.some((one) => isPending(one) && impactOfRemoval(one, mayHaveLeftovers)?.losesData) ||
    controller.steps.some((step) => outcomes.get(step)?.paused && ownsData(step)) ||
    controller.steps.some((step) => awaitsGrant(step) && mayDeleteDataOfOthers(step))
  );
}

function mayHoldData(kind: KindRef): boolean {
  return holdsData(kind) || isCustom(kind) || mayLoseDataByPatch(kind);
}

function mayLoseDataByPatch(kind: KindRef): boolean {
  return isSecret(kind) || groupKind(kind) === 'StatefulSet.apps';
}

/** A paused step does not run `mutate`, so only its declaration tells what it could do once it is resumed. */
function ownsData({ declaration: { kind, kinds = kind ? [kind] : [] } }: Step): boolean {
  return kinds.some(mayHoldData);
}

/** What is not a child is never searched for, so only the declaration tells what such a step could do. */
function mayDeleteDataOfOthers({ declaration: { verb, kind, cleanup, each } }: Step): boolean {
  if (!kind) return cleanup !== undefined && each !== undefined;
  return (verb === 'deletes' && mayHoldData(kind)) || (verb === 'patches' && mayLoseDataByPatch(kind));
}

/** An object whose proof throws is not deleted either, and the pass reports that error itself. */
function holds(proof: () => boolean): boolean {
  try {
    return proof();
  } catch {
    return false;
  }
}
