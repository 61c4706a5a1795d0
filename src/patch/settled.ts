import { canonical, digest, equal, valueAt } from '../support/json.js';
import { pathOf, type PatchOperation } from './diff.js';

/**
 * Identifies a diff by its paths, old values and new values. Drift or a new intent gives another fingerprint; a change
 * elsewhere in the object, such as its status, does not.
 */
export function fingerprint(operations: readonly PatchOperation[], live: { metadata: { uid?: string } }): string {
  const described = operations.map(({ op, path, value }) =>
    canonical([op, path, valueAt(live, pathOf(path, live)), value]),
  );
  // The uid is a salt: the fingerprint is stored where readers of the object's values may not be.
  return digest(`${live.metadata.uid}${described.sort().join()}`, 16);
}

/**
 * The operations of a residual diff at which `mutate` wants something other than what was just sent. With none, the
 * server has already answered this very request, and sending it again is pointless.
 */
export function unanswered(residual: readonly PatchOperation[], sent: object, wanted: object): PatchOperation[] {
  return residual.filter(({ path: pointer }) => {
    const path = pathOf(pointer, wanted);
    return !equal(valueAt(sent, path), valueAt(wanted, path));
  });
}
