import { dependsOn } from '../../dsl/graph.js';
import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import { groupBy } from '../../support/group-by.js';
import type { Failure } from '../failure.js';
import type { Pass } from '../pass/pass.js';
import { verbOf } from '../verbs/index.js';
import { identify } from '../writes/ownership-annotation.js';
import type { Candidate, Unasked } from './candidate.js';
import { contentTestOf, isContainer } from './consequences.js';
import { isKeptByPolicy } from './decide.js';
import type { Remainder, Remover } from './remover.js';
import { searchChildren, unseenBy, type Search } from './search.js';
import { foreseeChildren, wishesOf } from './wishes.js';

/** Removes what a deleted owner leaves and the garbage collector cannot know about, the latest syncer's first. */
export async function tearDown(remover: Remover): Promise<Remainder> {
  const { pass } = remover;
  const { scope, controller, owner, handle } = pass;
  const { steps } = controller;
  const isOrdered = controller.teardown === 'ordered';
  const [lingering, finalizing] = [new Set<Step>(), new Set<Unasked>()];
  const situation = { ...remover.situation(new Map()), lingering: isOrdered ? lingering : undefined, finalizing };
  const leftovers = steps
    .toReversed()
    .flatMap((step) => verbOf(step.declaration).leftovers?.all({ scope, step, owner }, handle) ?? []);
  // Unless an order is asked for, a cluster that is down must not hold up the external clean-ups.
  if (!isOrdered) for (const candidate of leftovers.splice(0)) await remover.act(scope, candidate, situation);

  // From the server, since the cache may lack a child whose create was never answered.
  const search = await searchChildren(pass, new Map(), 'server');
  const silence = silenceThatMatters(pass, search);
  // An order cannot be kept while some of the children are unknown.
  const isBlind = isOrdered && (silence !== undefined || search.postponed.length > 0);
  const children = isOrdered ? underPresentSyncers(pass, search.children) : search.children;
  const stepOf = (one: Candidate): Step | undefined =>
    one.type === 'child' ? steps.find(({ key }) => key === one.annotation.syncer) : one.step;
  const order = isOrdered ? orderOfRemoval(steps, children) : steps.toReversed();
  const containersLast = children.toSorted((a, b) => Number(isContainer(a.object)) - Number(isContainer(b.object)));
  const byStep = groupBy([...leftovers, ...containersLast], (one) => stepOf(one)?.key ?? '');
  // A child whose syncer is gone goes last. But if it is being deleted already, its Namespace or CRD has to know first.
  const { going = [], last = [] } = groupBy(byStep[''] ?? [], (one) =>
    one.type === 'child' && one.object.metadata.deletionTimestamp ? 'going' : 'last',
  );
  const inOrder = isBlind ? [] : [...going, ...order.flatMap(({ key }) => byStep[key] ?? []), ...last];

  const left: Unasked[] = isBlind ? [...children] : [];
  const unseen = unseenBy(pass, search);
  let awaited: string | undefined;
  for (const candidate of inOrder) {
    const removal = await remover.act(scope, candidate, { ...situation, children, unseen });
    if (candidate.type !== 'child') continue;
    const isAwaited = isOrdered && removal === 'terminating';
    const isHeldBack = typeof removal === 'object' && removal.mayPass;
    if (isAwaited || isHeldBack) left.push(candidate);
    const step = stepOf(candidate);
    // A Namespace or a CRD that waits for its contents holds back its own needs too.
    if (step && isHeldBack && lingering.size + finalizing.size > 0) lingering.add(step);
    if (!isAwaited) continue;
    awaited ??= `${candidate.target.object} is being deleted`;
    if (!candidate.target.kind.builtin) finalizing.add(candidate);
    // A claim goes only after the pods that mount it, and their workload may be one of its needs.
    if (step && groupKind(candidate.object) !== 'PersistentVolumeClaim') lingering.add(step);
  }
  const remainder = remover.remainder(search, left);
  const [waiting, failure] = [awaited ?? remainder.waiting, remainder.failure ?? silence];
  return { ...remainder, waiting, failure, needsFinalizer: waiting !== undefined || failure !== undefined };
}

/** The latest step first, except that a Namespace or a CRD comes after its contents, which it would take along. */
function orderOfRemoval(steps: readonly Step[], children: readonly Unasked[]): Step[] {
  const childrenOf = groupBy(children, ({ annotation }) => annotation.syncer ?? '');
  const holds = (step: Step, other: Step): boolean =>
    (childrenOf[step.key] ?? [])
      .flatMap(({ object }) => contentTestOf(object) ?? [])
      .some((isInside) => childrenOf[other.key]?.some(({ object }) => isInside(identify(object, object.metadata))));
  const [latestFirst, seen, order] = [steps.toReversed(), new Set<Step>(), new Array<Step>()];
  const visit = (step: Step): void => {
    if (seen.has(step)) return;
    seen.add(step);
    for (const other of latestFirst)
      if (dependsOn(other, step) || (holds(step, other) && !dependsOn(step, other))) visit(other);
    order.push(step);
  };
  latestFirst.forEach(visit);
  return order;
}

/**
 * A child's annotation names the syncer that last wrote it, which may since have been renamed or have passed it on. The
 * order is that of the present syncers, so the child goes with the one that names it, or the only one that could.
 */
function underPresentSyncers(pass: Pass, children: readonly Unasked[]): Unasked[] {
  const { steps } = pass.controller;
  const wishes = [...wishesOf(pass, new Map())];
  return children.map((child) => {
    const { object, annotation } = child;
    const ofKind = wishes.filter(([, { kinds }]) => kinds.has(groupKind(object)));
    const naming = ofKind.filter(
      ([, { objects }]) => objects !== 'any' && objects.has(identify(object, object.metadata)),
    );
    const isGone = !steps.some(({ key }) => key === annotation.syncer);
    const [heir, rival] =
      naming.length === 0 && isGone ? ofKind.filter(([, { objects }]) => objects === 'any') : naming;
    if (!heir || rival || isKeptByPolicy(child, pass.controller)) return child;
    return { ...child, annotation: { ...annotation, syncer: heir[0].key } };
  });
}

/** A cluster that is down holds up the owner's deletion, unless the owner is known to have nothing there. */
function silenceThatMatters(pass: Pass, { silent }: Search): Failure | undefined {
  const { controller, inventory } = pass;
  if (silent.size === 0) return undefined;
  const named = controller.steps.map((step) => foreseeChildren(pass, step, new Map()));
  const matters = [...silent].find(
    ([store]) =>
      inventory.entries.length === 0 || named.some((targets) => targets?.some((one) => one.store === store) ?? true),
  );
  return matters?.[1];
}
