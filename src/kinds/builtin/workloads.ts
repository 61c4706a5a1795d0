import type * as k8s from '@kubernetes/client-node';
import type { Wire } from '../wire.js';
import { clusterScoped, namespaced, template } from './define.js';

export interface ControllerRevision extends Wire<k8s.V1ControllerRevision> {}
export const ControllerRevision = namespaced<ControllerRevision>()(
  'apps/v1',
  'ControllerRevision',
  'controllerrevisions',
);

export interface DaemonSet extends Wire<k8s.V1DaemonSet> {}
export const DaemonSet = namespaced<DaemonSet>()('apps/v1', 'DaemonSet', 'daemonsets', {
  blank: { spec: { selector: {}, template } },
});

export interface Deployment extends Wire<k8s.V1Deployment> {}
export const Deployment = namespaced<Deployment>()('apps/v1', 'Deployment', 'deployments', {
  blank: { spec: { selector: {}, template } },
});

export interface ReplicaSet extends Wire<k8s.V1ReplicaSet> {}
export const ReplicaSet = namespaced<ReplicaSet>()('apps/v1', 'ReplicaSet', 'replicasets', {
  blank: { spec: { selector: {}, template } },
});

export interface StatefulSet extends Wire<k8s.V1StatefulSet> {}
// The server takes 63, but the name and a hash must fit in a label of each pod.
export const StatefulSet = namespaced<StatefulSet>()('apps/v1', 'StatefulSet', 'statefulsets', {
  blank: { spec: { selector: {}, template } },
  maxNameLength: 52,
});

export interface CronJob extends Wire<k8s.V1CronJob> {}
export const CronJob = namespaced<CronJob>()('batch/v1', 'CronJob', 'cronjobs', {
  blank: { spec: { jobTemplate: { spec: { template } } } },
  maxNameLength: 52,
});

export interface Job extends Wire<k8s.V1Job> {}
export const Job = namespaced<Job>()('batch/v1', 'Job', 'jobs', { blank: { spec: { template } }, maxNameLength: 63 });

export interface HorizontalPodAutoscaler extends Wire<k8s.V2HorizontalPodAutoscaler> {}
export const HorizontalPodAutoscaler = namespaced<HorizontalPodAutoscaler>()(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'horizontalpodautoscalers',
  { blank: { spec: { metrics: [] } } },
);

export interface PodDisruptionBudget extends Wire<k8s.V1PodDisruptionBudget> {}
// The selector is not seeded: an empty one selects every pod.
export const PodDisruptionBudget = namespaced<PodDisruptionBudget>()(
  'policy/v1',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
  { blank: { spec: {} } },
);

export interface PriorityClass extends Wire<k8s.V1PriorityClass> {}
export const PriorityClass = clusterScoped<PriorityClass>()('scheduling.k8s.io/v1', 'PriorityClass', 'priorityclasses');

export interface RuntimeClass extends Wire<k8s.V1RuntimeClass> {}
export const RuntimeClass = clusterScoped<RuntimeClass>()('node.k8s.io/v1', 'RuntimeClass', 'runtimeclasses');
