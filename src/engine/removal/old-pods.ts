import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { hasSpoken } from '../pass/outcome.js';
import type { Situation, Unasked, Verdict } from './candidate.js';
import { hasOldPods, hasUncountedPods, runsPods } from './workloads.js';

// Which of an owner's pods may still use an unwanted child. It is worked out once for all the children of a situation.

/** The steps that unwanted workloads wait for, by their namespace and then by the key of their syncer. */
type Outgoing = Map<string | undefined, Map<string | undefined, Set<Step>>>;

const rollingBySituation = new WeakMap<Situation, ReadonlySet<Step>>();
const outgoingBySituation = new WeakMap<Situation, Outgoing>();

/** The steps that may still run pods of an earlier template. */
export function rollingSteps(situation: Situation): ReadonlySet<Step> {
  const rolling =
    rollingBySituation.get(situation) ?? new Set(situation.steps.filter((step) => mayRunOldPods(step, situation)));
  rollingBySituation.set(situation, rolling);
  return rolling;
}

function mayRunOldPods(step: Step, { outcomes, wishes, children = [] }: Situation): boolean {
  // A workload that its step has not got to still has the old template, whatever its status says.
  const isLeftAsItWas = ({ object, annotation }: Unasked): boolean =>
    runsPods(object) && (annotation.syncer === step.key || wishes.get(step)?.kinds.has(groupKind(object)) === true);
  // A recreated workload adopts the pods of the one before it.
  const mayAdopt = (object: KubeObject): boolean =>
    step.declaration.immutable === 'recreate' && hasUncountedPods(object);
  const isRolling = outcomes.get(step)?.synced.some(({ object }) => hasOldPods(object) || mayAdopt(object)) === true;
  return isRolling || (!hasSpoken(outcomes, step) && children.some(isLeftAsItWas));
}

/**
 * An unwanted workload runs until it is pruned, so a child that it may mount has to wait for the same steps. The
 * workloads of `mounters` and those of removed syncers count. `judge` gives a workload's verdict.
 */
export function awaitedByOutgoingWorkloads(
  { object }: Unasked,
  mounters: readonly Step[],
  situation: Situation,
  judge: (workload: Unasked, situation: Situation) => Verdict,
): Step[] {
  const outgoing = outgoingBySituation.get(situation) ?? outgoingIn(situation, judge);
  outgoingBySituation.set(situation, outgoing);
  const isUnrelated = (syncer: string | undefined): boolean =>
    situation.steps.some((step) => step.key === syncer && !mounters.includes(step));
  const beside = [...(outgoing.get(object.metadata.namespace) ?? [])];
  return beside.flatMap(([syncer, awaited]) => (isUnrelated(syncer) ? [] : [...awaited]));
}

function outgoingIn(situation: Situation, judge: (workload: Unasked, situation: Situation) => Verdict): Outgoing {
  const outgoing: Outgoing = new Map();
  for (const workload of situation.children?.filter(({ object }) => runsPods(object)) ?? []) {
    const verdict = judge(workload, situation);
    if (verdict.action !== 'wait') continue;
    const [{ namespace }, { syncer }] = [workload.object.metadata, workload.annotation];
    const bySyncer = outgoing.get(namespace) ?? new Map<string | undefined, Set<Step>>();
    outgoing.set(namespace, bySyncer.set(syncer, new Set([...(bySyncer.get(syncer) ?? []), ...verdict.after])));
  }
  return outgoing;
}
