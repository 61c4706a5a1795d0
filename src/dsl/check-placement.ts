import { groupKind, type KindInfo, type KindRef } from '../kinds/kind.js';
import type { Fault } from '../support/errors.js';
import { rejectFaults } from './check-declaration.js';
import type { Declaration } from './syncer.js';

const irreplaceable = new Set([
  'PersistentVolumeClaim',
  'PersistentVolume',
  'Namespace',
  'CustomResourceDefinition.apiextensions.k8s.io',
]);

/** Whether deleting an object of this kind takes data with it. */
export function holdsData(kind: KindRef): boolean {
  return irreplaceable.has(groupKind(kind));
}

/** Checks what depends on the two kinds, and so is beyond the schema of a declaration. */
export function checkPlacement(subject: string, owner: KindInfo, declaration: Declaration): void {
  const { kind, namespace, allNamespaces, immutable } = declaration;
  if (!kind) return;
  const faults: Fault[] = [];
  const fault = (option: string, message: string): unknown => faults.push({ path: [option], message });

  if (namespace && !kind.namespaced) fault('namespace', `${kind.kind} is cluster-scoped`);
  if (namespace && allNamespaces) fault('namespace', 'cannot be given with allNamespaces');
  if (kind.namespaced && !namespace && !allNamespaces && !owner.namespaced && groupKind(owner) !== 'Namespace') {
    fault('namespace', `is required, since a ${owner.kind} has no namespace of its own`);
  }
  if (immutable === 'recreate' && holdsData(kind))
    fault('immutable', `a ${kind.kind} is never recreated, as its data would be lost`);
  rejectFaults(subject, faults);
}
