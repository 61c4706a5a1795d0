import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import { awaitedBy, isDone, lacksInput, type Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { batchesOf, onceHashes } from '../pass/step.js';
import type { Target } from '../target.js';
import { verbOf } from '../verbs/index.js';
import type { StepContext } from '../verbs/verb.js';
import { identify } from '../writes/ownership-annotation.js';
import type { Candidate, Wishes } from './candidate.js';

/** What each step that owns children may want beyond those that it has synced. */
export function wishesOf(pass: Pass, outcomes: Outcomes): Map<Step, Wishes> {
  const wishes = new Map<Step, Wishes>();
  const certain = new Map(
    [...outcomes].filter(([step, { assumedReady }]) => !assumedReady && awaitedBy(outcomes, step).length === 0),
  );
  for (const step of pass.controller.steps) {
    const kinds = verbOf(step.declaration).children?.kinds(step.declaration);
    if (!kinds) continue;
    const { paused, gap } = outcomes.get(step) ?? {};
    // A step whose work is done already syncs only the children that it happens to find.
    const mayHaveLeftOut = Boolean(paused) || gap !== undefined || step.declaration.oncePer !== undefined;
    const isComplete = isDone(outcomes, step) && !mayHaveLeftOut && !lacksInput(outcomes, step);
    const targets = isComplete ? [] : foreseeChildren(pass, step, outcomes);
    const objects = targets ? new Set(targets.map(({ kind, key }) => identify(kind, key))) : 'any';
    const areAssumed = awaitedBy(outcomes, step).length > 0 && !foreseeChildren(pass, step, certain);
    wishes.set(step, { kinds: new Set(kinds.map(groupKind)), objects, areAssumed });
  }
  return wishes;
}

/** The children that a step would name if it ran, unless that depends on a need that is not there. */
export function foreseeChildren(pass: Pass, step: Step, outcomes: Outcomes): Target[] | undefined {
  const { children } = verbOf(step.declaration);
  const setting = { scope: pass.scope, owner: pass.owner, step };
  return children
    ? withoutMissingNeeds(pass, step, outcomes, (contexts) => contexts.map((one) => children.targetOf(setting, one)))
    : [];
}

/** Whether these hashes show that all of a step's `oncePer` work is done, as far as the owner alone tells. */
export function isRecordedAsDone(pass: Pass, step: Step, done: readonly string[]): boolean {
  if (!step.declaration.oncePer) return false;
  const setting = { scope: pass.scope, owner: pass.owner, step };
  const isRecorded = (context: StepContext): boolean => done.includes(onceHashes(setting, context)?.onOwner ?? '');
  return withoutMissingNeeds(pass, step, new Map(), (contexts) => contexts.every(isRecorded)) === true;
}

/** What the steps that are not done would ask to have removed. */
export async function foreseeRemovals(pass: Pass, outcomes: Outcomes): Promise<Candidate[]> {
  const { scope, owner, handle, controller } = pass;
  const candidates: Candidate[] = [];
  for (const step of controller.steps) {
    const verb = verbOf(step.declaration);
    const outcome = outcomes.get(step);
    // A step that ran has named its objects already, but it cleans up only once it is ready.
    if (!verb.foresee || (outcome && !(outcome.waiting && verb.leftovers))) continue;
    const contexts = withoutMissingNeeds(pass, step, outcomes, (all) => all);
    // The step reports its errors itself when it runs.
    for (const one of await verb.foresee({ scope, owner, step }, handle, contexts).catch(() => []))
      candidates.push(one);
  }
  return candidates;
}

/**
 * Evaluates a step's `when` and `each`, and hands `use` a context for each item. Most of them depend on the owner alone,
 * so they are known although the step waits. Gives `undefined` if anything reads a need that is not there.
 */
function withoutMissingNeeds<T>(
  pass: Pass,
  step: Step,
  outcomes: Outcomes,
  use: (contexts: StepContext[]) => T,
): T | undefined {
  let readsMissingNeed = false;
  const needs = {};
  for (const [name, need] of step.needs) {
    const isThere = isDone(outcomes, need) && !outcomes.get(need)?.skipped && !lacksInput(outcomes, need);
    const get = (): unknown => (isThere ? outcomes.get(need)?.output : void (readsMissingNeed = true));
    Object.defineProperty(needs, name, { get, enumerable: true });
  }
  const context = { owner: pass.statusReads.owner, needs, item: undefined };
  try {
    const items = batchesOf({ scope: pass.scope, owner: pass.owner, step }, context)?.flat() ?? [];
    const result = use(items.map((item) => ({ ...context, item })));
    return readsMissingNeed ? undefined : result;
  } catch {
    // The step reports this error itself when it runs.
    return undefined;
  }
}
