import { defaultCluster } from '../../dsl/clusters.js';
import { formatKey } from '../../kinds/kind.js';
import { KubeSyncerError } from '../../support/errors.js';
import { ask, askForList, askForText } from '../ask.js';
import { asFailure, causeOf, isDenied, isUnserved, type Failure } from '../failure.js';
import { OwnerChanged } from '../lifecycle/owner.js';
import { hashOf } from '../lifecycle/progress.js';
import { verbOf } from '../verbs/index.js';
import type { ItemOutcome, StepContext, StepRun, StepSetting } from '../verbs/verb.js';
import { identify } from '../writes/ownership-annotation.js';
import { lackOf, type Lack } from './lack.js';
import { earliest, type Gap, type Outcome } from './outcome.js';
import { askIfReady } from './ready.js';

/** An item's outcome, after `ready` has been asked and its error has been sorted. */
interface Judged extends ItemOutcome, Lack {
  readonly gap?: Gap;
  readonly failure?: Failure;
}

/** Shared by all steps and items of a pass, so that after a failure nothing new starts. */
export interface Brake {
  isPulled: boolean;
}

const heldBack = 'an earlier item or syncer is not done';

/** The items of a step, in batches, or `undefined` if its `when` is false. A step without `each` has one item. */
export function batchesOf(setting: StepSetting, context: StepContext): (readonly unknown[])[] | undefined {
  const { declaration } = setting.step;
  const { when, each } = declaration;
  if (when && !ask('when', () => when(context))) return undefined;
  return (
    verbOf(declaration).batches?.(setting, context) ?? [each ? askForList('each', () => each(context)) : [undefined]]
  );
}

/** Runs one step and returns its outcome. It never throws: a failure is part of the outcome. */
export async function runStep(run: StepRun, context: StepContext, brake: Brake): Promise<Outcome> {
  const { scope, step } = run;
  const { each, paused: isPaused } = step.declaration;
  const verb = verbOf(step.declaration);
  const judged: Judged[] = [];
  const gathered = (): Outcome => ({
    synced: judged.flatMap(({ synced }) => synced ?? []),
    readings: judged.flatMap(({ reading }) => reading ?? []),
    itemFailures: judged.flatMap(({ itemFailure }) => itemFailure ?? []),
    failure: judged.find(({ failure }) => failure)?.failure,
    gap: (['denied', 'unserved'] as const).find((gap) => judged.some((item) => item.gap === gap)),
    missed: judged.flatMap(({ missed }) => missed ?? []),
    changedExternally: judged.some(({ changedExternally }) => changedExternally),
    needsFinalizer: judged.some(({ needsFinalizer }) => needsFinalizer),
    againAfterMs: earliest(judged.map(({ againAfterMs }) => againAfterMs)),
  });
  try {
    scope.signal.throwIfAborted();
    const paused = isPaused !== undefined && ask('paused', () => isPaused(context));
    const batches = batchesOf(run, context);
    const items = batches ? (each ? batches.flat() : undefined) : [];
    await verb.leftovers?.expect(run, items);
    for (const batch of batches ?? []) {
      // The next batch cannot be written before this one exists.
      if (judged.some(({ waiting }) => waiting)) break;
      for (const item of await runItems(run, context, batch, { paused, brake })) judged.push(item);
    }

    const outcome = { ...gathered(), paused };
    if (outcome.failure) return outcome;
    const [missing, unready] = [
      judged.find((item) => item.waiting)?.waiting,
      judged.find((item) => item.unready)?.unready,
    ];
    if (missing) return { ...outcome, waiting: missing };
    const served = judged.filter(({ gap }) => !gap).map(({ output }) => output);
    const skipped = judged.some((item) => item.isMissed);
    const hasOutput =
      batches !== undefined && (!skipped || verb.batches !== undefined || (served.length > 0 && verb.children));
    const output = hasOutput ? (verb.output ?? ((all) => (each ? all : all[0])))(served) : undefined;
    if (unready)
      return { ...outcome, output, skipped, waiting: unready, assumedReady: scope.effects.passesOver('unready') };
    if (brake.isPulled && verb.leftovers) return { ...outcome, waiting: heldBack };
    const hasLeftovers = await verb.leftovers?.clean(run, items);
    return { ...outcome, output, skipped, needsFinalizer: outcome.needsFinalizer === true || hasLeftovers === true };
  } catch (error) {
    return { ...gathered(), ...failed(run, error) };
  }
}

/** Runs up to `concurrency` items at once, and gives their outcomes in the items' order. */
async function runItems(
  run: StepRun,
  context: StepContext,
  items: readonly unknown[],
  { paused, brake }: { paused: boolean; brake: Brake },
): Promise<Judged[]> {
  const { declaration } = run.step;
  const isSequential = verbOf(declaration).isSequential?.(declaration) === true;
  const queue = items.entries();
  const judged: Judged[] = [];
  let isHeldBack = false;
  const work = async (): Promise<void> => {
    for (const [position, item] of queue) {
      if (brake.isPulled || isHeldBack) {
        judged[position] = { waiting: heldBack };
        continue;
      }
      const outcome = await runItem({ ...run, scope: run.scope.section() }, { ...context, item }, paused);
      judged[position] = outcome;
      if (outcome.failure) brake.isPulled = true;
      const isPassedOver = outcome.unready === undefined || run.scope.effects.passesOver('unready');
      if (isSequential && (outcome.waiting ?? !isPassedOver)) return void (isHeldBack = true);
    }
  };
  const workers = isSequential ? 1 : Math.min(declaration.concurrency ?? 1, items.length);
  await Promise.all(Array.from({ length: workers }, work));
  return judged;
}

async function runItem(run: StepRun, context: StepContext, paused: boolean): Promise<Judged> {
  const { scope, step, handle } = run;
  const { ifPermitted, ifServed, independent } = step.declaration;
  const verb = verbOf(step.declaration);
  try {
    if (paused) return askIfReady(run, context, (await verb.observe?.(run, context, 'paused')) ?? {});
    const once = onceHashes(run, context);
    if (once !== undefined && handle.progress.done.includes(once.onOwner))
      return (await verb.observe?.(run, context, 'done')) ?? {};
    const objection = scope.restraint.againstStep(step);
    if (objection) return { waiting: objection };
    if (once === undefined) return askIfReady(run, context, await verb.run(run, context));

    // A cached owner may lack the record of a run that has just finished.
    await handle.confirm(step.key);
    const judged = askIfReady(run, context, await verb.run(run, context, once.onChild));
    if (!judged.waiting && !judged.unready) await handle.rememberDone(step.key, once.onOwner);
    return judged;
  } catch (error) {
    if ((ifPermitted && isDenied(error)) || ((ifPermitted === true || ifServed) && isUnserved(error)))
      return { gap: isDenied(error) ? 'denied' : 'unserved', ...(await lackOf(run, context)) };
    const outcome = failed(run, error);
    const endsPass = !independent || causeOf(error) instanceof OwnerChanged || scope.signal.aborted;
    return endsPass || !outcome.failure ? outcome : { itemFailure: outcome.failure, waiting: 'an item failed' };
  }
}

function failed({ step, handle, isAhead }: StepRun, error: unknown): { failure?: Failure; waiting?: string } {
  // A step that runs ahead of its needs may rely on a status that they do not have yet.
  if (isAhead && causeOf(error) instanceof TypeError)
    return { waiting: 'cannot be worked out before its needs are ready' };
  return { failure: asFailure(error, { ...handle.target(step.key), phase: 'evaluate' }) };
}

/**
 * Salted with the owner's name and not its uid, so that they still hold after a restore from a backup. A child with
 * another hash is deleted, so its hash does not depend on what its cluster is called.
 */
export function onceHashes(run: StepSetting, context: StepContext): { onOwner: string; onChild: string } | undefined {
  const { key, declaration } = run.step;
  const { oncePer } = declaration;
  if (!oncePer) return undefined;
  const child = verbOf(declaration).children?.targetOf(run, context);
  const value = askForText('oncePer', () => oncePer(context));
  // The hash is stored on the owner, where anyone who can read that could test guesses against it.
  if (run.scope.secrets.paths([value])[0] !== value)
    throw new KubeSyncerError(
      "oncePer must not give a Secret's value; give the Secret's uid and resourceVersion instead",
    );
  const hashIn = (cluster: string | undefined): string => {
    const what = child ? [identify(child.kind, child.key), cluster] : [key, context.item];
    return hashOf(formatKey(run.owner.metadata), what, value);
  };
  return { onOwner: hashIn(child?.store.cluster), onChild: hashIn(defaultCluster) };
}
