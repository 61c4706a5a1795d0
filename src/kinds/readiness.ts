import { getOwn } from '../support/json.js';
import * as kinds from './builtin.js';
import { findCondition, isConditionTrue, type AnyCondition } from './conditions.js';
import { groupKind, type KindRef } from './kind.js';
import type { Live } from './wire.js';

/** An object of any kind, as far as `isReady` needs to know it. */
export interface Observed extends KindRef {
  readonly metadata: {
    readonly generation?: number | undefined;
    readonly deletionTimestamp?: string | undefined;
  };
}

interface CommonStatus {
  readonly status?: { readonly observedGeneration?: unknown; readonly conditions?: unknown } | null;
}

/**
 * Whether an object has reached what its spec asks for, in the manner of kstatus: a workload is rolled out, a Job is
 * complete, a claim is bound, a load balancer has an address. A custom kind is judged by its `observedGeneration` and
 * its `Ready`, `Reconciling` and `Stalled` conditions; it is not ready before it reports `Ready`. A built-in kind with
 * nothing to wait for, such as a ConfigMap, is ready.
 *
 * @example Cache.owns(StatefulSet, { name, mutate, ready: isReady })
 */
export function isReady(object: Observed): boolean {
  const { generation, deletionTimestamp } = object.metadata;
  const { status } = object as CommonStatus;
  if (deletionTimestamp || isStale(status?.observedGeneration, generation)) return false;
  const rule = rules.get(groupKind(object));
  if (rule) return rule(object as never);

  const conditions = (Array.isArray(status?.conditions) ? status.conditions : []) as ObservedCondition[];
  if (isConditionTrue(conditions, 'Reconciling') || isConditionTrue(conditions, 'Stalled')) return false;
  const ready = findCondition(conditions, 'Ready');
  if (ready) return ready.status === 'True' && !isStale(ready.observedGeneration, generation);
  return builtinKinds.has(groupKind(object));
}

/** Why an object will never become ready, if that is certain. So far only a Job can tell. */
export function failureOf(object: unknown): string | undefined {
  if (getOwn(object, 'kind') !== 'Job' || getOwn(object, 'apiVersion') !== kinds.Job.apiVersion) return undefined;
  const failed = findCondition((object as Live<kinds.Job>).status?.conditions, 'Failed');
  return failed?.status === 'True' ? (failed.message ?? failed.reason ?? 'it gives no reason') : undefined;
}

type ObservedCondition = AnyCondition & { readonly observedGeneration?: number };

const builtinKinds = new Set(Object.values(kinds).map(groupKind));

function isStale(observed: unknown, generation: number | undefined): boolean {
  return typeof observed === 'number' && generation !== undefined && observed < generation;
}

/** Whether the controller has seen the workload, and every count is the wanted one. The server omits a count of 0. */
function allAre(wanted: number, status: CommonStatus['status'], ...counts: (number | undefined)[]): boolean {
  return status?.observedGeneration !== undefined && counts.every((count = 0) => count === wanted);
}

function deployment({ spec, status = {} }: Live<kinds.Deployment>): boolean {
  const { replicas, updatedReplicas, readyReplicas, availableReplicas } = status;
  return allAre(spec?.replicas ?? 1, status, replicas, updatedReplicas, readyReplicas, availableReplicas);
}

function replicaSet({ spec, status }: Live<kinds.ReplicaSet>): boolean {
  return allAre(spec?.replicas ?? 1, status, status?.replicas, status?.readyReplicas, status?.availableReplicas);
}

function statefulSet({ spec, status }: Live<kinds.StatefulSet>): boolean {
  const wanted = spec?.replicas ?? 1;
  if (!allAre(wanted, status, status?.replicas, status?.readyReplicas)) return false;
  if (spec?.updateStrategy?.type === 'OnDelete') return true;
  return (status?.updatedReplicas ?? 0) >= wanted - (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
}

function daemonSet({ spec, status }: Live<kinds.DaemonSet>): boolean {
  const wanted = status?.desiredNumberScheduled ?? 0;
  const updated = spec?.updateStrategy?.type === 'OnDelete' ? wanted : status?.updatedNumberScheduled;
  return allAre(wanted, status, status?.currentNumberScheduled, status?.numberReady, status?.numberAvailable, updated);
}

function pod({ status }: Live<kinds.Pod>): boolean {
  return status?.phase === 'Succeeded' || (status?.phase === 'Running' && isConditionTrue(status.conditions, 'Ready'));
}

function service({ spec, status }: Live<kinds.Service>): boolean {
  return spec?.type !== 'LoadBalancer' || (status?.loadBalancer?.ingress?.length ?? 0) > 0;
}

function hasCondition(type: string): (object: { status?: { conditions?: AnyCondition[] } }) => boolean {
  return ({ status }) => isConditionTrue(status?.conditions, type);
}

const rules = new Map<string, (object: never) => boolean>([
  ['Deployment.apps', deployment],
  ['ReplicaSet.apps', replicaSet],
  ['ReplicationController', replicaSet],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['Pod', pod],
  ['Service', service],
  ['PersistentVolumeClaim', ({ status }: Live<kinds.PersistentVolumeClaim>) => status?.phase === 'Bound'],
  ['Job.batch', hasCondition('Complete')],
  ['CustomResourceDefinition.apiextensions.k8s.io', hasCondition('Established')],
  ['APIService.apiregistration.k8s.io', hasCondition('Available')],
]);
