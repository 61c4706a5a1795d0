import { labelValue } from 'kube-syncer';
import type { MysqlCluster } from '../../schemas/mysql-cluster.js';

interface Named {
  readonly metadata: { readonly name: string };
}

export const ports = { mysql: 3306, prometheus: 9125, sidecar: 8080 };

/** The name of most of a cluster's objects, and the start of the others'. */
export const baseName = (cluster: Named): string => `${cluster.metadata.name}-mysql`;

export const headlessName = (cluster: Named): string => `${baseName(cluster)}-nodes`;

/** The labels that find a cluster's pods. They never change. */
export function selectorLabels(cluster: Named): Record<string, string> {
  return { app: 'mysql-operator', mysql_cluster: cluster.metadata.name };
}

export function fullLabels(cluster: MysqlCluster): Record<string, string> {
  const { name, annotations = {} } = cluster.metadata;
  const labels: Record<string, string> = {
    ...selectorLabels(cluster),
    'app.kubernetes.io/name': 'mysql',
    'app.kubernetes.io/instance': name,
    'app.kubernetes.io/version': labelValue(cluster.spec.mysqlVersion),
    'app.kubernetes.io/component': 'database',
    'app.kubernetes.io/managed-by': 'mysql.presslabs.org',
  };
  for (const key of ['app.kubernetes.io/instance', 'app.kubernetes.io/component', 'app.kubernetes.io/part-of']) {
    if (annotations[key]) labels[key] = labelValue(annotations[key]);
  }
  return labels;
}
