import type { EnvVar } from 'kube-syncer';
import type { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { headlessName } from './names.js';
import { options } from './options.js';

/** What every container is told. `$(NAME)` only sees the variables above it. */
export function commonEnv(cluster: MysqlCluster): EnvVar[] {
  return [
    { name: 'MY_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
    { name: 'MY_POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    { name: 'MY_POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
    { name: 'MY_SERVICE_NAME', value: headlessName(cluster) },
    { name: 'MY_CLUSTER_NAME', value: cluster.metadata.name },
    { name: 'MY_FQDN', value: '$(MY_POD_NAME).$(MY_SERVICE_NAME).$(MY_NAMESPACE)' },
    { name: 'ORCHESTRATOR_URI', value: options.orchestratorUri },
  ];
}

/** Variables from the cluster's Secret, given as `{ VARIABLE: 'KEY' }`. */
export function secretEnv({ spec }: MysqlCluster, keys: Record<string, string>, flags?: { optional: true }): EnvVar[] {
  return Object.entries(keys).map(([name, key]) => ({
    name,
    valueFrom: { secretKeyRef: { name: spec.secretName, key, ...flags } },
  }));
}
