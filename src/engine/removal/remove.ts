import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { isApiError } from '../../support/errors.js';
import { causeOf, during } from '../failure.js';
import type { Scope } from '../scope.js';
import type { DeleteOptions } from '../stores/store.js';
import type { Target } from '../target.js';
import { read } from '../writes/converge.js';
import type { Candidate, Verdict } from './candidate.js';

/**
 * What became of a candidate. `spared` means that it proved not to be ours. `kept` gives the reason of a verdict that
 * leaves it, and `mayPass` tells whether that verdict can change with no edit.
 */
export type Removal =
  | 'gone'
  | 'terminating'
  | 'spared'
  | { readonly kept: string; readonly mayPass: boolean; readonly isPostponed?: boolean };

/** Whether an unwanted object is still there, so that what has to come after its removal must wait. */
export function lingers(removal: Removal): boolean {
  return removal === 'terminating' || (typeof removal === 'object' && removal.isPostponed === true);
}

/** The owner for which something is removed. */
export interface Authority {
  readonly owner: KubeObject | undefined;
  /** Asked again whenever the object proves to have changed. */
  readonly judge: (candidate: Candidate) => Verdict;
  /** Throws if the server no longer has the owner as the verdict assumed. */
  readonly confirm: (syncer: string) => Promise<void>;
}

const mostAttempts = 10;

/** Acts on a candidate's verdict. An object is deleted in the very version for which the verdict and its proof held. */
export async function carryOut(
  scope: Scope,
  candidate: Candidate,
  authority: Authority,
  attempt = 1,
): Promise<Removal> {
  const verdict = authority.judge(candidate);
  if (verdict.action === 'wait') return { kept: verdict.reason, mayPass: true };
  if (verdict.action === 'keep')
    return { kept: verdict.reason, mayPass: !verdict.forGood, isPostponed: verdict.isPostponed };
  if (candidate.type === 'external') {
    await authority.confirm(candidate.step.key);
    await candidate.cleanUp();
    return 'gone';
  }

  const { target, object, proof } = candidate;
  if (!during(target, 'delete', () => proof(object))) return 'spared';
  if (object.metadata.deletionTimestamp) return 'terminating';
  await authority.confirm(target.syncer);
  const evict = candidate.type === 'named' && candidate.evict;
  try {
    const options = { unchanged: true, propagation: verdict.propagation, evict };
    return await deleteObject(scope, target, object, options, authority.owner);
  } catch (error) {
    if (!isApiError(causeOf(error), 404, 409) || attempt === mostAttempts) throw error;
    const current = await read(scope, target, 'server');
    // Another object of that name shows just as well that this one is gone.
    if (current?.metadata.uid !== object.metadata.uid) return 'gone';
    return carryOut(scope, { ...candidate, object: current }, authority, attempt + 1);
  }
}

/** The one place that sends a delete or an eviction. */
export function deleteObject(
  scope: Scope,
  target: Target,
  object: StoredObject,
  options: DeleteOptions,
  owner?: KubeObject,
): Promise<'gone' | 'terminating'> {
  return during(target, 'delete', async () => {
    scope.signal.throwIfAborted();
    const after = await target.store.delete(target.kind, object, options).catch((error: unknown) => {
      // A policy's refusal may quote the object, and with it the earlier value of a rotated Secret.
      scope.secrets.learnWrite(object, undefined);
      throw error;
    });
    scope.changed({ target, operation: 'deleted', before: object, after, paths: [], unstable: [] }, owner);
    return after ? 'terminating' : 'gone';
  });
}
