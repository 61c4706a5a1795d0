import { parseQuantity, type PersistentVolumeClaimSpec, type ResourceRequirements } from 'kube-syncer';
import type { MysqlSpec } from '../../schemas/mysql-cluster.js';
import { selectorLabels } from './names.js';
import { mysqlImages, options } from './options.js';

/** Fills in what depends on other fields or on the operator's options. The result is not saved. */
export function defaults(cluster: { metadata: { name: string }; spec: MysqlSpec }): void {
  const { spec } = cluster;
  spec.mysqlVersion ||= '5.7';
  spec.image ||= mysqlImages.get(spec.mysqlVersion);
  if (spec.minAvailable === undefined || spec.minAvailable === '') {
    spec.minAvailable = spec.replicas > 1 ? '50%' : undefined;
  }
  if (spec.volumeSpec?.persistentVolumeClaim) defaultClaim(spec.volumeSpec.persistentVolumeClaim);

  const pod = (spec.podSpec ??= {});
  defaultRequests((pod.resources ??= {}));
  if (options.imagePullSecret && !pod.imagePullSecrets?.length) {
    pod.imagePullSecrets = [{ name: options.imagePullSecret }];
  }
  // The selector leaves out the version, so that new pods avoid old ones during an upgrade.
  const podAffinityTerm = {
    topologyKey: 'kubernetes.io/hostname',
    labelSelector: { matchLabels: selectorLabels(cluster) },
  };
  pod.affinity ??= {};
  pod.affinity.podAntiAffinity ??= {
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }],
  };
}

function defaultClaim(claim: PersistentVolumeClaimSpec): void {
  if (!claim.accessModes?.length) claim.accessModes = ['ReadWriteOnce'];
  claim.resources = { ...claim.resources, requests: { storage: '1Gi', ...claim.resources?.requests } };
}

function defaultRequests(resources: ResourceRequirements): void {
  if (Object.keys(resources.requests ?? {}).length > 0) return;
  // No pod can be created with a request above its limit.
  const atMost = (request: string, limit = request): string =>
    parseQuantity(limit) < parseQuantity(request) ? limit : request;
  resources.requests = { cpu: atMost('200m', resources.limits?.cpu), memory: atMost('1Gi', resources.limits?.memory) };
}
