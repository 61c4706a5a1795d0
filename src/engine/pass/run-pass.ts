import type { SyncController } from '../../dsl/controller.js';
import { findCondition, type Condition } from '../../kinds/conditions.js';
import type { KubeObject, Live, StoredObject } from '../../kinds/wire.js';
import { valueAt } from '../../support/json.js';
import type { Scope } from '../scope.js';
import type { SyncError } from '../sync-error.js';
import { hasFinalizer } from '../writes/finalizer.js';
import { ask } from './evaluate.js';
import { cleanUp } from './external.js';
import { prepareLeavingOwner, prepareOwner } from './owner.js';
import { OwnerChanged, Pass } from './pass.js';
import { prune, pruneUnreferenced } from './prune.js';
import { report, waitingOf } from './report.js';
import { runSteps } from './steps.js';

export interface PassResult {
  /** `outdated`: the owner changed meanwhile, and the pass stopped before acting on its old form. */
  readonly state: 'ready' | 'waiting' | 'paused' | 'deleted' | 'outdated' | 'failed';
  readonly error?: SyncError | undefined;
  /** When another pass is due although no watch will ask for one. */
  readonly againAfterMs?: number | undefined;
  readonly pass: Pass;
}

/** One pass over one owner. `sync`, `plan`, `render` and the runtime differ only in the scope that they give it. */
export async function runPass(scope: Scope, controller: SyncController, owner: StoredObject): Promise<PassResult> {
  const pass = new Pass(scope, controller, owner);
  let state: PassResult['state'];
  let error: SyncError | undefined;
  try {
    state = await (owner.metadata.deletionTimestamp ? finalize(pass) : sync(pass));
  } catch (thrown) {
    if (thrown instanceof OwnerChanged) return { state: 'outdated', pass };
    [state, error] = ['failed', scope.failure(thrown, pass.at)];
  }

  if (state !== 'deleted') {
    const verdict = { error, paused: state === 'paused', prepared: pass.isPrepared };
    const statusError = await report(pass, verdict).catch((thrown: unknown) => scope.failure(thrown, pass.at));
    if (error && statusError && !scope.signal.aborted)
      scope.log.warn({ error: statusError.message }, 'The status failed as well');
    // A lost status has to be written again, even when the failure that it reports is final.
    error =
      error && !error.retryable && statusError?.retryable && statusError.phase !== 'status'
        ? statusError
        : (error ?? statusError);
  }
  if (error && !isReported(owner, error)) scope.failed(owner, error);
  const isOutdated = pass.readings.some(({ after, isOutdatedBy }) => scope.changes.slice(after).some(isOutdatedBy));
  return { state: error ? 'failed' : state, error, againAfterMs: isOutdated ? 0 : pass.pollMs, pass };
}

async function sync(pass: Pass): Promise<PassResult['state']> {
  const { paused, finalize: hook } = pass.controller;
  await prepareOwner(pass);
  pass.isPrepared = true;
  pass.enter('paused', 'evaluate');
  if (paused && ask('paused', () => paused(pass.owner as Live<KubeObject>))) return 'paused';

  pass.enter('finalizer', 'finalize');
  if (hook) await pass.holdOwner();
  await runSteps(pass);
  await prune(pass);
  // One that a retry can help goes first, or it would never get one.
  const failure = pass.itemFailures.find(({ retryable }) => retryable) ?? pass.itemFailures[0];
  if (failure) throw failure;
  if (waitingOf(pass).length > 0) return 'waiting';
  if (!pass.needsFinalizer && ![...pass.results.values()].some((result) => result.paused)) await pass.releaseOwner();
  return 'ready';
}

/** Children with a reference are the garbage collector's. The rest is ours to clean up, in reverse order. */
async function finalize(pass: Pass): Promise<'deleted'> {
  const { scope, controller, stored } = pass;
  if (!hasFinalizer(stored, pass.finalizer)) return 'deleted';
  prepareLeavingOwner(pass);
  pass.enter('finalize', 'finalize');
  if (!scope.isPreview)
    await controller.finalize?.({ owner: pass.owner as Live<KubeObject>, signal: scope.signal, log: scope.log });
  for (const step of controller.steps.toReversed()) await cleanUp(pass, step, []);
  if (!hasFinalizer(stored, 'orphan')) await pruneUnreferenced(pass);
  await pass.releaseOwner();
  scope.log.info({}, 'Cleaned up after the owner');
  return 'deleted';
}

/** A final failure that the owner's status shows already is no news, at a resync or after a restart. */
function isReported(owner: StoredObject, error: SyncError): boolean {
  const conditions = valueAt(owner, ['status', 'conditions']);
  const stalled = Array.isArray(conditions) ? findCondition(conditions as Condition[], 'Stalled') : undefined;
  return !error.retryable && stalled?.message === error.message;
}
