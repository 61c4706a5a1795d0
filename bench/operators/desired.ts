// What a MysqlCluster should have, for the contenders in JavaScript. peer/children.go says the same in Go.
import type { Container, ConfigMap, PodDisruptionBudget, PodSpec, Probe, ResourceRequirements } from 'kube-syncer';
import type { Service, StatefulSet } from 'kube-syncer';

export const operatorName = 'mysql-operator';
export const passwordKey = 'ROOT_PASSWORD';
export const ownerKind = {
  apiVersion: 'bench.kube-syncer.dev/v1',
  kind: 'MysqlCluster',
  plural: 'mysqlclusters',
} as const;

export interface Cluster {
  readonly metadata: { name: string; namespace: string; uid: string; generation?: number | undefined };
  readonly spec: { replicas: number; image: string; maxConnections: number; storage: string };
}

export type Role = 'headless' | 'primary' | 'replica';

export function labelsOf({ metadata }: Cluster): Record<string, string> {
  return {
    'app.kubernetes.io/name': 'mysql',
    'app.kubernetes.io/instance': metadata.name,
    'app.kubernetes.io/managed-by': operatorName,
  };
}

export function configData({ spec }: Cluster): NonNullable<ConfigMap['data']> {
  return {
    'my.cnf': `[mysqld]
max_connections = ${spec.maxConnections}
gtid_mode = ON
enforce_gtid_consistency = ON
log_bin = /var/lib/mysql/binlog
binlog_expire_logs_seconds = 604800
innodb_buffer_pool_size = 512M
innodb_flush_method = O_DIRECT
character_set_server = utf8mb4
skip_name_resolve = ON
`,
  };
}

export function serviceSpec(cluster: Cluster, role: Role): NonNullable<Service['spec']> {
  const ports = [
    { name: 'mysql', port: 3306, targetPort: 'mysql' },
    { name: 'metrics', port: 9104, targetPort: 'metrics' },
  ];
  return role === 'headless'
    ? { ports, selector: labelsOf(cluster), clusterIP: 'None' }
    : { ports, selector: { ...labelsOf(cluster), role } };
}

export function budgetSpec(cluster: Cluster): NonNullable<PodDisruptionBudget['spec']> {
  return { maxUnavailable: 1, selector: { matchLabels: labelsOf(cluster) } };
}

export function statefulSetSpec(cluster: Cluster, checksum: string): NonNullable<StatefulSet['spec']> {
  const { replicas, storage } = cluster.spec;
  return {
    replicas,
    serviceName: `${cluster.metadata.name}-headless`,
    selector: { matchLabels: labelsOf(cluster) },
    template: { metadata: { labels: labelsOf(cluster), annotations: { checksum } }, spec: podSpec(cluster) },
    volumeClaimTemplates: [
      { metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } } },
    ],
  };
}

function podSpec(cluster: Cluster): PodSpec {
  const ping = { exec: { command: ['mysqladmin', 'ping'] } };
  const podAffinityTerm = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: labelsOf(cluster) } };
  return {
    securityContext: { runAsUser: 999, fsGroup: 999 },
    affinity: {
      podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] },
    },
    volumes: [
      { name: 'config', configMap: { name: `${cluster.metadata.name}-config` } },
      { name: 'run', emptyDir: {} },
    ],
    initContainers: [
      container(cluster, {
        name: 'prepare',
        args: ['prepare', '--data-dir=/var/lib/mysql'],
        resources: resources('10m', '32Mi'),
      }),
    ],
    containers: [
      container(cluster, {
        name: 'mysql',
        ports: [{ name: 'mysql', containerPort: 3306 }],
        resources: resources('500m', '1Gi'),
        livenessProbe: probe(ping, 60),
        readinessProbe: probe(ping, 5),
      }),
      container(cluster, {
        name: 'exporter',
        image: 'prom/mysqld-exporter:v0.16.0',
        args: ['--web.listen-address=:9104', '--collect.heartbeat'],
        ports: [{ name: 'metrics', containerPort: 9104 }],
        resources: resources('10m', '32Mi'),
        livenessProbe: probe({ httpGet: { path: '/metrics', port: 'metrics' } }, 30),
      }),
    ],
  };
}

function container({ metadata: { name }, spec }: Cluster, fields: Container): Container {
  return {
    image: spec.image,
    env: [
      { name: 'CLUSTER_NAME', value: name },
      { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      { name: 'MYSQL_ROOT_PASSWORD', valueFrom: { secretKeyRef: { name: `${name}-secret`, key: passwordKey } } },
    ],
    volumeMounts: [
      { name: 'data', mountPath: '/var/lib/mysql' },
      { name: 'config', mountPath: '/etc/mysql/conf.d' },
      { name: 'run', mountPath: '/var/run/mysqld' },
    ],
    ...fields,
  };
}

function resources(cpu: string, memory: string): ResourceRequirements {
  return { requests: { cpu, memory }, limits: { memory } };
}

function probe(handler: Probe, initialDelaySeconds: number): Probe {
  return { ...handler, initialDelaySeconds, timeoutSeconds: 5 };
}
