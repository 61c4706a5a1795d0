import type { LocalAccess } from '../../dsl/access.js';
import { PersistentVolumeClaim, StatefulSet } from '../../kinds/builtin.js';
import { groupKind, type KindInfo } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { during, isDenied } from '../failure.js';
import { isOwnedBy } from '../writes/ownership.js';
import type { Replaced } from './candidate.js';
import { claimTemplatesOf } from './workloads.js';

// An object of a custom kind, such as another operator's database, may own claims. So may a StatefulSet whose policy
// is now `Retain`, since Kubernetes releases a claim only while its pod exists. Only a list can tell.

export function accessToOwnedClaims(kind: KindInfo): LocalAccess[] {
  if (kind.builtin && groupKind(kind) !== groupKind(StatefulSet)) return [];
  return [PersistentVolumeClaim, StatefulSet].map((owned) => ({ kind: owned, verbs: ['list'], optional: true }));
}

/** Adds the claims that the object owns, itself or through a StatefulSet. A cluster-scoped one may own them anywhere. */
export async function withOwnedClaims(candidate: Replaced): Promise<Replaced> {
  const { target, object } = candidate;
  const isCustom = target.kind.builtin !== true && target.kind.apiVersion.includes('.');
  if (!isCustom && claimTemplatesOf(object).length === 0) return candidate;
  const list = (kind: KindInfo): Promise<StoredObject[]> =>
    during(target, 'read', () => target.store.list(kind, { namespace: target.key.namespace }, 'server')).catch(
      (error: unknown) => {
        // RBAC that an earlier release generated does not allow this, and such an operator has to keep working.
        if (isDenied(error)) return [];
        throw error;
      },
    );
  const sets = isCustom ? (await list(StatefulSet)).filter((set) => isOwnedBy(set, object)) : [];
  const claims = (await list(PersistentVolumeClaim)).filter((claim) =>
    [object, ...sets].some((one) => isOwnedBy(claim, one)),
  );
  return { ...candidate, ownedClaims: claims.map(({ metadata }) => metadata.name) };
}
