import type { CustomResourceDefinition } from '../../kinds/builtin.js';
import { groupKind, isSecret, type KindRef } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { schemaChanges } from '../../schema/schema-changes.js';
import { equal, valueAt } from '../../support/json.js';
import { claimTemplatesOf, deletesItsClaims, isWorkload } from './workloads.js';

// What a write does beyond its own object. In each function, `after` is absent for a delete.

type CrdSpec = CustomResourceDefinition['spec'];

const crdKind = 'CustomResourceDefinition.apiextensions.k8s.io';

/** The data that is lost with a change, in words. */
export function dataLost(before: KubeObject, after: KubeObject | undefined): string | undefined {
  const claims = (): string =>
    claimTemplatesOf(before)
      .map((name) => `${name}-${before.metadata.name}-*`)
      .join(', ');
  if (after && groupKind(before) === crdKind) return erasedFields(before, after);
  if (after) {
    const [from, to] = [ordinalsOf(before), ordinalsOf(after)];
    const removesPods = from.start < from.end && (to.start > from.start || to.end < from.end);
    return removesPods && deletesItsClaims(after, 'whenScaled')
      ? `the claims ${claims()} of the removed pods`
      : undefined;
  }
  if (deletesItsClaims(before)) return `the claims ${claims()} and their data`;
  if (isSecret(before)) return 'its values; a generated one, such as a password, cannot be made again';
  return new Map([
    ['Namespace', 'everything in the namespace'],
    ['PersistentVolumeClaim', 'the data on its volume, unless the reclaim policy is Retain'],
    ['PersistentVolume', 'its data, unless the reclaim policy is Retain'],
    [crdKind, `every ${String(valueAt(before, ['spec', 'names', 'kind']))}`],
  ]).get(groupKind(before));
}

/** The server drops from every stored object the fields that the new schema of their version lacks. */
function erasedFields(before: KubeObject, after: KubeObject): string | undefined {
  const [old, next] = [before['spec'], after['spec']] as [CrdSpec, Partial<CrdSpec> | undefined];
  const stored = old.versions.find(({ storage }) => storage);
  // Without a conversion, what is stored is read as if it had been written for the new storage version.
  const isConverted = next?.conversion?.strategy === 'Webhook';
  const heir = next?.versions?.find(({ name, storage }) => (isConverted ? name === stored?.name : storage));
  const [from, to] = [stored?.schema?.openAPIV3Schema, heir?.schema?.openAPIV3Schema];
  const erased = (from && to ? schemaChanges(from, to) : []).filter(({ effect }) => effect === 'erased');
  return erased.length > 0 ? `${erased.map(({ field }) => field).join(', ')} of every ${old.names.kind}` : undefined;
}

/** The numbers of a StatefulSet's pods. `end` is the first that it does not have. */
function ordinalsOf(set: KubeObject): { start: number; end: number } {
  const start = Number(valueAt(set, ['spec', 'ordinals', 'start']) ?? 0);
  return { start, end: start + Number(valueAt(set, ['spec', 'replicas']) ?? 1) };
}

/** Whether running pods would be replaced or stopped. */
export function restarts(before: KubeObject, after: KubeObject | undefined): boolean {
  if (groupKind(before) === 'Pod') return !after;
  if (!isWorkload(before) || valueAt(before, ['spec', 'replicas']) === 0) return false;
  return !after || (changesTemplate(before, after) && !holdsPods(after));
}

/** Whether the pod template changes, while the pods stay as they are until someone restarts them. */
export function needsRestart(before: KubeObject, after: KubeObject | undefined): boolean {
  const hasPods = isWorkload(before) && valueAt(before, ['spec', 'replicas']) !== 0;
  return hasPods && after !== undefined && changesTemplate(before, after) && holdsPods(after);
}

function changesTemplate(before: KubeObject, after: KubeObject): boolean {
  return !equal(valueAt(before, ['spec', 'template']), valueAt(after, ['spec', 'template']));
}

function holdsPods(workload: KubeObject): boolean {
  return (
    valueAt(workload, ['spec', 'updateStrategy', 'type']) === 'OnDelete' ||
    valueAt(workload, ['spec', 'paused']) === true
  );
}

/** Whether deleting an object of this kind deletes the objects in it. */
export function isContainer(kind: KindRef): boolean {
  return ['Namespace', crdKind].includes(groupKind(kind));
}

/** For a Namespace or a CRD: tells whether an object, named as `identify` does, is deleted along with it. */
export function contentTestOf(container: KubeObject): ((id: string) => boolean) | undefined {
  if (groupKind(container) === 'Namespace')
    return (id) => id.split('/').length === 3 && [container.metadata.name, '*'].includes(id.split('/')[1] ?? '');
  if (groupKind(container) !== crdKind) return undefined;
  const [kind, group] = [['names', 'kind'], ['group']].map((path) => String(valueAt(container, ['spec', ...path])));
  return (id) => id.startsWith(`${kind}.${group}/`);
}
