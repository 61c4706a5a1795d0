import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { isApiError } from '../../support/errors.js';
import type { Scope, Target } from '../scope.js';
import { read } from './converge.js';

/** `spared` means that the object is not, or no longer, one to delete. */
export type Removal = 'gone' | 'terminating' | 'spared';

const mostAttempts = 10;

/** Deletes an object while `proof` holds for it. The version is locked, so the proof is never stale. */
export async function remove(
  scope: Scope,
  target: Target,
  found: StoredObject,
  { proof, owner }: { proof: (object: StoredObject) => boolean; owner: KubeObject | undefined },
): Promise<Removal> {
  let object: StoredObject | undefined = found;
  for (let attempt = 1; object; attempt++) {
    if (object.metadata.uid !== found.metadata.uid || !proof(object)) return 'spared';
    if (object.metadata.deletionTimestamp) return 'terminating';
    try {
      scope.signal.throwIfAborted();
      target.phase = 'delete';
      const after = await target.store.delete(target.kind, object, { unchanged: true });
      scope.changed({ target, operation: 'deleted', before: object, after, paths: [], unstable: [] }, owner);
      return after ? 'terminating' : 'gone';
    } catch (error) {
      if (!isApiError(error, 404, 409) || attempt === mostAttempts) throw error;
      object = await read(scope, target, 'server');
    }
  }
  return 'gone';
}
