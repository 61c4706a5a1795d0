import type * as k8s from '@kubernetes/client-node';
import type { Wire } from './wire.js';

/** Where a pod should be scheduled. */
export interface Affinity extends Wire<k8s.V1Affinity> {}

/** A container of a pod. */
export interface Container extends Wire<k8s.V1Container> {}

/** A port that a container listens on. */
export interface ContainerPort extends Wire<k8s.V1ContainerPort> {}

/** A scratch volume that lives as long as its pod. */
export interface EmptyDirVolumeSource extends Wire<k8s.V1EmptyDirVolumeSource> {}

/** A ConfigMap or Secret whose keys become environment variables. */
export interface EnvFromSource extends Wire<k8s.V1EnvFromSource> {}

/** An environment variable. */
export interface EnvVar extends Wire<k8s.V1EnvVar> {}

/** A path on the node, as a volume. */
export interface HostPathVolumeSource extends Wire<k8s.V1HostPathVolumeSource> {}

/** The routes of one host. */
export interface IngressRule extends Wire<k8s.V1IngressRule> {}

/** What a Job runs. */
export interface JobSpec extends Wire<k8s.V1JobSpec> {}

/** Selects objects by their labels. */
export interface LabelSelector extends Wire<k8s.V1LabelSelector> {}

/** What runs after a container starts and before it stops. */
export interface Lifecycle extends Wire<k8s.V1Lifecycle> {}

/** Names an object in the same namespace. */
export interface LocalObjectReference extends Wire<k8s.V1LocalObjectReference> {}

/** The storage that a claim asks for. */
export interface PersistentVolumeClaimSpec extends Wire<k8s.V1PersistentVolumeClaimSpec> {}

/** The security settings of a pod. */
export interface PodSecurityContext extends Wire<k8s.V1PodSecurityContext> {}

/** What a pod runs. */
export interface PodSpec extends Wire<k8s.V1PodSpec> {}

/** The pods that a workload creates. */
export interface PodTemplateSpec extends Wire<k8s.V1PodTemplateSpec> {}

/** A rule of a Role or ClusterRole. */
export interface PolicyRule extends Wire<k8s.V1PolicyRule> {}

/** A health check of a container. */
export interface Probe extends Wire<k8s.V1Probe> {}

/** The requests and limits of a container. */
export interface ResourceRequirements extends Wire<k8s.V1ResourceRequirements> {}

/** Names one key of a Secret. */
export interface SecretKeySelector extends Wire<k8s.V1SecretKeySelector> {}

/** The security settings of a container. */
export interface SecurityContext extends Wire<k8s.V1SecurityContext> {}

/** A port of a Service. */
export interface ServicePort extends Wire<k8s.V1ServicePort> {}

/** The status of a StatefulSet. */
export interface StatefulSetStatus extends Wire<k8s.V1StatefulSetStatus> {}

/** Whom a binding grants a role to. */
export interface Subject extends Wire<k8s.RbacV1Subject> {}

/** Lets a pod run on a tainted node. */
export interface Toleration extends Wire<k8s.V1Toleration> {}

/** How pods are spread over zones or nodes. */
export interface TopologySpreadConstraint extends Wire<k8s.V1TopologySpreadConstraint> {}

/** A volume of a pod. */
export interface Volume extends Wire<k8s.V1Volume> {}

/** Where a container sees a volume. */
export interface VolumeMount extends Wire<k8s.V1VolumeMount> {}
