import { formatKey, type ObjectKey } from '../kinds/kind.js';
import { canonical, digest, equal, valueAt } from '../support/json.js';
import { pathOf, type PatchOperation } from './diff.js';

/**
 * Identifies a diff by its paths, old values and new values. Drift or a new intent gives another fingerprint; a change
 * elsewhere in the object, such as its status, does not.
 */
export function fingerprint(operations: readonly PatchOperation[], live: { metadata: ObjectKey }): string {
  const described = operations.map(({ op, path, value }) =>
    canonical([op, path, valueAt(live, pathOf(path, live)), value]),
  );
  // Salted with the name and not the uid, so that it still holds after a restore from a backup.
  return digest(`${formatKey(live.metadata)}${described.sort().join()}`, 16);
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
