import { storedCondition } from '../../kinds/conditions.js';
import { groupKind, type KindRef } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { KubeObject } from '../../kinds/wire.js';
import { equal, valueAt } from '../../support/json.js';

// What removals need to know about the kinds that run pods. It is all read from the workload itself, so an operator
// needs no permission on pods.

/** For each kind that rolls its pods, the status fields that count all of them and those of the current template. */
const podCounts = new Map([
  ['Deployment.apps', ['replicas', 'updatedReplicas']],
  ['StatefulSet.apps', ['replicas', 'updatedReplicas']],
  ['DaemonSet.apps', ['currentNumberScheduled', 'updatedNumberScheduled']],
]);

const otherPodSources = new Set(['CronJob.batch', 'Job.batch', 'ReplicaSet.apps', 'Pod']);

const mountable = new Set(['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'ServiceAccount']);

const specOf = (object: KubeObject, ...path: string[]): unknown => valueAt(object, ['spec', ...path]);
const countOf = (object: KubeObject, field: string): number => Number(valueAt(object, ['status', field]) ?? 0);

export function isWorkload(kind: KindRef): boolean {
  return podCounts.has(groupKind(kind));
}

export function mayRunPods(kind: KindRef): boolean {
  return isWorkload(kind) || otherPodSources.has(groupKind(kind));
}

/** Whether the object is a pod or starts pods, and has not finished. */
export function runsPods(object: KubeObject): boolean {
  if (!otherPodSources.has(groupKind(object))) return isWorkload(object);
  const hasJobEnded = ['Complete', 'Failed'].some((type) => storedCondition(object, type)?.status === 'True');
  return !hasJobEnded && !['Succeeded', 'Failed'].includes(String(valueAt(object, ['status', 'phase'])));
}

/** Whether a pod's spec can refer to an object of this kind. */
export function isMountable(kind: KindRef): boolean {
  return mountable.has(groupKind(kind));
}

/** Whether pods of an earlier template may still run. Under `OnDelete` they do, although the workload is ready. */
export function hasOldPods(object: KubeObject): boolean {
  const [all, updated] = (podCounts.get(groupKind(object)) ?? []).map((field) => countOf(object, field));
  if (!all) return false;
  return countOf(object, 'observedGeneration') < (object.metadata.generation ?? 0) || (updated ?? 0) < all;
}

/** Whether a new workload's status does not count its pods yet, as its controller has still to see it. */
export function hasUncountedPods(object: KubeObject): boolean {
  return isWorkload(object) && mayHavePods(object) && countOf(object, 'observedGeneration') === 0;
}

export function mayHavePods(object: KubeObject): boolean {
  return specOf(object, 'replicas') !== 0 || countOf(object, 'replicas') > 0;
}

/** Whether a new workload would adopt the pods of an old one, if those were orphaned. */
export function canHandOverPods(old: KubeObject, replacement: KubeObject): boolean {
  if (!isWorkload(old) && groupKind(old) !== 'ReplicaSet.apps') return false;
  const labels = specOf(old, 'template', 'metadata', 'labels') as Record<string, string> | undefined;
  if (!matchesSelector(specOf(replacement, 'selector') ?? {}, labels)) return false;
  // A StatefulSet cannot give a running pod another volume or another subdomain.
  const hasClaims = claimTemplatesOf(replacement).every((name) => claimTemplatesOf(old).includes(name));
  return hasClaims && equal(specOf(old, 'serviceName') || '', specOf(replacement, 'serviceName') || '');
}

/** Whether the garbage collector deletes a StatefulSet's claims when it is deleted, or scaled down. */
export function deletesItsClaims(object: KubeObject, when: 'whenDeleted' | 'whenScaled' = 'whenDeleted'): boolean {
  return (
    claimTemplatesOf(object).length > 0 && specOf(object, 'persistentVolumeClaimRetentionPolicy', when) === 'Delete'
  );
}

export function claimTemplatesOf(object: KubeObject): string[] {
  const templates = groupKind(object) === 'StatefulSet.apps' ? specOf(object, 'volumeClaimTemplates') : undefined;
  return Array.isArray(templates) ? templates.map((template) => String(valueAt(template, ['metadata', 'name']))) : [];
}
