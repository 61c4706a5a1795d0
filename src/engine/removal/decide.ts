import { holdsData } from '../../dsl/check-placement.js';
import { dependsOn } from '../../dsl/graph.js';
import type { Step } from '../../dsl/syncer.js';
import { groupKind, groupOf } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { hasFinalizer } from '../lifecycle/owner.js';
import { hasSpoken, lacksInput, syncedIn } from '../pass/outcome.js';
import { hasKeepMark } from '../writes/keep-mark.js';
import { identify, keptKindsIn } from '../writes/ownership-annotation.js';
import { canReference, isOwnedBy } from '../writes/ownership.js';
import type { Candidate, Decision, Leftovers, Replaced, Situation, Unasked, Verdict } from './candidate.js';
import { contentTestOf } from './consequences.js';
import { awaitedByOutgoingWorkloads, rollingSteps } from './old-pods.js';
import { canHandOverPods, claimTemplatesOf, deletesItsClaims, isMountable, mayHavePods } from './workloads.js';

/**
 * Decides every removal: a prune, a `deletes`, a recreation, an external clean-up, and what goes with a deleted owner.
 * It is pure. A run acts on its verdicts and a plan prints them, so the two cannot disagree.
 *
 * It decides only whether something is unwanted. That the object is ours is proven when it is deleted.
 */
export function decide(candidate: Candidate, situation: Situation): Verdict {
  const verdict = onItsMerits(candidate, situation);
  const objection = verdict.action === 'remove' ? situation.objection?.({ candidate, verdict }) : undefined;
  return objection === undefined ? verdict : { action: 'keep', isPostponed: true, reason: objection };
}

function onItsMerits(candidate: Candidate, situation: Situation): Verdict {
  const { owner, outcomes } = situation;
  if (candidate.type === 'child' && isKeptByPolicy(candidate, situation))
    return { action: 'keep', forGood: true, reason: "its syncer has deletion: 'keep'" };
  const isLeaving = owner?.metadata.deletionTimestamp !== undefined;
  if (candidate.type === 'child') {
    const verdict = isLeaving ? withDeletedOwner(candidate, owner, situation) : unaskedChild(candidate, situation);
    return verdict.action === 'keep' ? verdict : sparingContents(candidate, verdict, situation);
  }
  if (isLeaving && candidate.type === 'external') return withDeletedOwner(candidate, owner, situation);

  if (candidate.step && lacksInput(outcomes, candidate.step))
    return { action: 'keep', undecided: [candidate.step], reason: 'an input of its syncer was skipped' };
  if (candidate.type === 'replaced') return replacedObject(candidate);
  const unwanted = candidate.type === 'named' ? `${candidate.step.key} names it` : 'its items have changed';
  if (candidate.isForeseen) return { action: 'wait', after: [candidate.step], reason: unwanted };
  return { action: 'remove', after: [], reason: unwanted };
}

/** Whether something is left that only the owner's finalizer would get removed. */
export function needsFinalizer({ candidate, verdict }: Decision, owner: KubeObject): boolean {
  if (verdict.action === 'remove' || (verdict.action === 'keep' && verdict.forGood)) return false;
  if (candidate.type !== 'child') return candidate.type === 'external';
  const { uid = '', name } = owner.metadata;
  return candidate.annotation.ownerUid === uid && !isOwnedBy(candidate.object, { metadata: { uid, name } });
}

/** The annotation lacks `keep` if the syncer stopped wanting the child in the very version that declared it. */
export function isKeptByPolicy({ annotation, object, heir }: Unasked, { steps }: Pick<Situation, 'steps'>): boolean {
  const declaration = steps.find(({ key }) => key === annotation.syncer)?.declaration;
  const isDeclared = [declaration, heir?.declaration].some((one) => one?.deletion === 'keep');
  return annotation.keep ?? (isDeclared || hasKeepMark(declaration, object));
}

function unaskedChild(child: Unasked, situation: Situation): Verdict {
  const { owner, steps, outcomes, wishes } = situation;
  const { object, annotation } = child;
  const ofKind = steps.filter((step) => wishes.get(step)?.kinds.has(groupKind(object)));
  const unsure = ofKind.filter((step) => wishes.get(step)?.objects === 'any');
  const maker = steps.find((step) => step.key === annotation.syncer && wishes.has(step));

  const wanting = ofKind.find((step) => wants(wishes.get(step)?.objects, object));
  if (wanting) return { action: 'keep', reason: `${wanting.key} still wants it` };
  if (child.heir) return { action: 'keep', reason: `${child.heir.key} of another controller may want it` };
  if (maker && outcomes.get(maker)?.paused) return { action: 'keep', reason: `${maker.key} is paused` };
  if (maker && unsure.includes(maker))
    return { action: 'keep', undecided: [maker], reason: `${maker.key} cannot say yet whether it wants it` };

  // If its syncer is gone or has dropped the kind, another may have taken over, so every step of that kind counts too.
  const isDropped = !maker || !ofKind.includes(maker);
  const makers = steps.filter((step) => step === maker || (isDropped && ofKind.includes(step)));
  const users = child.isInTheWay
    ? []
    : steps.filter((step) => makers.some((one) => step === one || dependsOn(step, one)));
  const mayBeMounted = isMountable(object) && !child.isInTheWay;
  // Nothing says any more which steps needed a removed syncer, so any of the owner's pods may still mount its child.
  const mounters = isDropped && mayBeMounted ? steps : users;
  const after = steps.filter((step) => users.includes(step) || unsure.includes(step));
  const undone = after.filter((step) => unsure.includes(step) || !hasSpoken(outcomes, step));
  const rolling = mounters.filter((step) => rollingSteps(situation).has(step));

  if (annotation.ownerUid !== owner?.metadata.uid) {
    const reason = 'an earlier owner of the same name left it, and no syncer wants it';
    return { action: 'keep', forGood: true, warns: undone.length === 0, reason };
  }
  const reason = maker ? `${maker.key} no longer wants it` : `its syncer ${annotation.syncer} is gone`;
  const assumed = ofKind.filter((step) => wishes.get(step)?.areAssumed && !after.includes(step));
  const outgoing = mayBeMounted ? awaitedByOutgoingWorkloads(child, mounters, situation, onItsMerits) : [];
  const pending = new Set([...undone, ...rolling, ...outgoing, ...(child.awaitedPeers ?? [])]);
  const awaited = [...new Set([...steps, ...pending])].filter((step) => pending.has(step));
  if (awaited.length === 0) return { action: 'remove', after: [...after, ...assumed], reason };
  const pods = rolling.length > 0 ? `, but the old pods of ${rolling.map(({ key }) => key).join(', ')} may use it` : '';
  return { action: 'wait', after: awaited, reason: reason + pods };
}

function wants(objects: ReadonlySet<string> | 'any' | undefined, object: KubeObject): boolean {
  return typeof objects === 'object' && objects.has(identify(object, object.metadata));
}

/** A Namespace or a CRD takes its contents along, so it stays for as long as one of the owner's children in it does. */
function sparingContents(
  { object, target: { store } }: Unasked,
  verdict: Verdict & { after: readonly Step[] },
  situation: Situation,
): Verdict {
  const { owner, outcomes, wishes, children = [], unseen = [] } = situation;
  const isInside = contentTestOf(object);
  if (!isInside) return verdict;
  const idOf = (one: KubeObject): string => identify(one, one.metadata);
  const inside = children.filter((child) => isInside(idOf(child.object)));
  const verdicts = inside.map((child) => onItsMerits(child, situation));
  const isLeaving = owner?.metadata.deletionTimestamp !== undefined;
  const staying = [
    ...syncedIn(outcomes).flatMap(({ owned, target }) => (owned ? identify(target.kind, target.key) : [])),
    ...[...wishes.values()].flatMap(({ objects }) => (objects === 'any' ? [] : [...objects])),
    // What a deleted owner leaves to the garbage collector goes in any case.
    ...inside
      .filter((child, at) => (isLeaving ? isKeptByPolicy(child, situation) : verdicts[at]?.action === 'keep'))
      .map((child) => idOf(child.object)),
  ].find(isInside);
  if (staying)
    return { action: 'keep', warns: true, forGood: isLeaving, reason: `${staying} has to stay, and would go with it` };
  const [recorded] = keptKindsIn(object);
  if (recorded) {
    const reason = `it may still hold a kept ${recorded}; delete it yourself if you no longer need what is in it`;
    return { action: 'keep', warns: true, forGood: isLeaving, reason };
  }
  const unknown = unseen.find((child) => child.store === store && isInside(child.id));
  if (unknown) {
    const reason = `${unknown.id} would go with it, and cannot be looked up to see whether it has to stay`;
    return { action: 'keep', warns: true, forGood: isLeaving, reason };
  }
  const awaited = verdicts.flatMap((one) => (one.action === 'wait' ? one.after : []));
  // A custom resource's finalizer may need what else is in there, as for a last backup.
  if (awaited.length === 0 && !inside.some((child) => situation.finalizing?.has(child))) return verdict;
  return {
    action: 'wait',
    reason: verdict.reason,
    after: [...new Set([...(verdict.action === 'wait' ? verdict.after : []), ...awaited])],
  };
}

function replacedObject({ object, replacement, carriesValues, ownedClaims = [], reason }: Replaced): Verdict {
  const refuse = (why: string, forGood = true): Verdict => ({ action: 'keep', forGood, reason: why });
  if (holdsData(object)) return refuse('its data would be lost');
  // A finalizer delays the delete until a later pass, which could no longer carry the values over.
  const [finalizer] = object.metadata.finalizers ?? [];
  if (carriesValues && finalizer)
    return refuse(`it would lose its values while it has the finalizer ${finalizer}`, false);

  const handsOver = replacement !== undefined && canHandOverPods(object, replacement);
  // Whatever a StatefulSet's policy is now, its claims may still refer to it from an earlier one.
  const hasClaims = claimTemplatesOf(object).length > 0;
  if (mayHavePods(object) ? handsOver : hasClaims)
    return { action: 'remove', after: [], reason, propagation: 'Orphan' };
  if (deletesItsClaims(object)) {
    return refuse(
      'the new StatefulSet cannot take over its pods, and its claims would be deleted with it: ' +
        'first set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain',
    );
  }
  if (ownedClaims.length === 0) return { action: 'remove', after: [], reason };
  const loss = `the claims that it owns would be deleted: ${ownedClaims.join(', ')}`;
  // Kubernetes may yet release a StatefulSet's claims.
  return hasClaims ? refuse(`${loss}; remove their owner references`, false) : refuse(loss);
}

function withDeletedOwner(candidate: Unasked | Leftovers, owner: KubeObject, { steps, lingering }: Situation): Verdict {
  const leave = (reason: string): Verdict => ({ action: 'keep', forGood: true, reason });
  if (candidate.type === 'child') {
    const { object, annotation, isLocal } = candidate;
    if (annotation.ownerUid !== owner.metadata.uid) return leave('an earlier owner of the same name left it');
    if (hasFinalizer(owner, 'orphan')) return leave('its owner is being deleted without its children');
    // An orphaning delete may be finished already, so a missing reference does not make the child ours to delete.
    const isReferenced = object.metadata.ownerReferences?.some(({ uid }) => uid === annotation.ownerUid);
    if (isLocal && canReference(owner, object.metadata.namespace) && !(lingering && isReferenced))
      return leave('the garbage collector decides on it');
  }
  const reason = 'its owner is being deleted';
  const maker =
    candidate.type === 'child' ? steps.find(({ key }) => key === candidate.annotation.syncer) : candidate.step;
  // Nothing says any more which steps needed a removed syncer.
  const dependents = steps.filter((step) => lingering?.has(step) && (!maker || dependsOn(step, maker)));
  if (dependents.length > 0) return { action: 'wait', after: dependents, reason };
  const isForeground = lingering && candidate.type === 'child' && goesAfterWhatItOwns(candidate);
  return { action: 'remove', after: [], reason, ...(isForeground && { propagation: 'Foreground' }) };
}

/**
 * In an ordered teardown, a workload or a custom resource counts as gone only when what it owns is. But a foreground
 * delete takes that away at once, and a custom resource's finalizer may need it, as for a last backup.
 */
function goesAfterWhatItOwns({ target, object }: Unasked): boolean {
  return target.kind.builtin ? ['apps', 'batch'].includes(groupOf(object)) : !object.metadata.finalizers?.length;
}
