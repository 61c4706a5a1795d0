import type { KubeObject, Live } from '../../kinds/wire.js';
import { isRetryable } from '../../support/errors.js';
import { asFailure, during, type Failure } from '../failure.js';
import { OwnerChanged } from '../lifecycle/owner.js';
import { operationsFor } from '../operations.js';
import type { Decision } from '../removal/candidate.js';
import { recordKeptKinds } from '../removal/containers.js';
import { Remover, type Remainder } from '../removal/remover.js';
import { tearDown } from '../removal/teardown.js';
import type { Outcomes } from './outcome.js';
import type { Pass } from './pass.js';
import { warnOfRegenerated } from './regenerated.js';
import { runSteps } from './steps.js';

/** What the work on an owner has come to. After a failure, it holds as much as was done. */
export interface Findings {
  readonly pass: Pass;
  readonly outcomes: Outcomes;
  readonly decisions: readonly Decision[];
  /** Absent if the pass did not get through its removals. */
  readonly remainder?: Remainder | undefined;
  readonly needsFinalizer: boolean;
  readonly failure?: Failure | undefined;
}

/** Runs the steps for a living owner, and prunes unless one of them has failed. */
export async function sync(pass: Pass): Promise<Findings> {
  const remover = new Remover(pass);
  const { decisions } = remover;
  const outcomes = await runSteps(pass, remover);
  const all = [...outcomes.values()];
  const failures = all.flatMap(({ failure }) => failure ?? []);
  const fail = (error: unknown): undefined =>
    void failures.push(asFailure(error, { ...pass.handle.target('prune'), phase: 'evaluate' }));
  const remainder = failures.length === 0 ? await remover.prune(outcomes).catch(fail) : undefined;
  if (!remainder) await recordKeptKinds(pass, pass.scope.section(), outcomes).catch(fail);
  warnOfRegenerated(pass, outcomes, decisions);

  const lesser = [
    ...all.flatMap(({ itemFailures }) => itemFailures),
    ...(remainder?.failure ? [remainder.failure] : []),
  ];
  const failure =
    failures.find(({ cause }) => cause instanceof OwnerChanged) ??
    failures[0] ??
    // One that a retry can help goes first, or it would never get one.
    lesser.find(({ cause }) => isRetryable(cause)) ??
    lesser[0];
  // A step that has not finished cannot say that it has left nothing.
  const needsFinalizer =
    remainder?.needsFinalizer !== false ||
    all.some((one) => [one.needsFinalizer, one.waiting, one.paused, one.gap].some(Boolean));
  return {
    pass,
    outcomes,
    decisions,
    remainder,
    needsFinalizer,
    failure: failure && (await remover.explain(failure, outcomes)),
  };
}

/** Runs the `finalize` hook for an owner that is being deleted, and then removes what it leaves. */
export async function cleanUp(pass: Pass): Promise<Findings> {
  const { scope, controller, handle, owner } = pass;
  const operations = operationsFor(scope, `the controller ${controller.name}`, controller.kind, controller.uses);
  const hook = async (): Promise<void> =>
    controller.finalize?.({ ...operations, owner: owner as Live<KubeObject>, signal: scope.signal, log: scope.log });
  await during(handle.target('finalize'), 'finalize', () => scope.effects.perform('finalize', hook, () => undefined));
  const remover = new Remover(pass);
  const remainder = await tearDown(remover);
  const { needsFinalizer, failure } = remainder;
  return { pass, outcomes: new Map(), decisions: remover.decisions, remainder, needsFinalizer, failure };
}
