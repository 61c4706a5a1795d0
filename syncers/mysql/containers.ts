import type { Container, Probe, ResourceRequirements } from 'kube-syncer';
import type { MysqlCluster, MysqlSpec } from '../../schemas/mysql-cluster.js';
import { commonEnv, secretEnv } from './env.js';
import { ports } from './names.js';
import { options } from './options.js';
import { mounts } from './volumes.js';

// The sidecar writes this file.
const login = '--defaults-file=/etc/mysql/client.cnf';

export function initContainers(cluster: MysqlCluster): Container[] {
  const { initBucketURL, initBucketURI, initBucketSecretName } = cluster.spec;
  const bucket = initBucketURL || initBucketURI;
  const backupLogin = { MYSQL_BACKUP_USER: 'BACKUP_USER', MYSQL_BACKUP_PASSWORD: 'BACKUP_PASSWORD' };
  return completed(cluster, [
    { name: 'init-mysql', args: ['files-config'], volumeMounts: [mounts.conf, mounts.configMap] },
    {
      name: 'clone-mysql',
      args: ['clone'],
      env: [
        ...(bucket ? [{ name: 'INIT_BUCKET_URI', value: bucket }] : []),
        ...secretEnv(cluster, backupLogin, { optional: true }),
      ],
      envFrom: initBucketSecretName ? [{ secretRef: { name: initBucketSecretName } }] : undefined,
      volumeMounts: [mounts.conf, mounts.data],
    },
  ]);
}

export function containers(cluster: MysqlCluster): Container[] {
  const { queryLimits } = cluster.spec;
  const killers = queryLimits ? [queryKiller(queryLimits)] : [];
  return completed(cluster, [mysql(cluster), sidecar(cluster), exporter(cluster), heartbeat, ...killers]);
}

function completed(cluster: MysqlCluster, list: Container[]): Container[] {
  return list.map(({ env = [], ...container }) => ({
    image: options.sidecarImage,
    imagePullPolicy: cluster.spec.podSpec?.imagePullPolicy ?? options.imagePullPolicy,
    env: [...commonEnv(cluster), ...env],
    ...container,
  }));
}

function mysql(cluster: MysqlCluster): Container {
  const application = { MYSQL_USER: 'USER', MYSQL_PASSWORD: 'PASSWORD', MYSQL_DATABASE: 'DATABASE' };
  return {
    name: 'mysql',
    image: cluster.spec.image,
    ports: [{ name: 'mysql', containerPort: ports.mysql }],
    env: [
      ...secretEnv(cluster, { MYSQL_ROOT_PASSWORD: 'ROOT_PASSWORD' }),
      ...secretEnv(cluster, application, { optional: true }),
    ],
    resources: cluster.spec.podSpec?.resources,
    livenessProbe: { exec: { command: ['mysqladmin', login, 'ping'] }, ...timing(60, 5, 5) },
    readinessProbe: { exec: { command: ['mysql', login, '-e', 'SELECT 1'] }, ...timing(5, 5, 2) },
    volumeMounts: [mounts.conf, mounts.data],
  };
}

function sidecar({ spec }: MysqlCluster): Container {
  return {
    name: 'sidecar',
    args: ['config-and-serve'],
    ports: [{ name: 'sidecar-http', containerPort: ports.sidecar }],
    envFrom: [{ prefix: 'MYSQL_', secretRef: { name: spec.secretName } }],
    resources: cpuUpTo('50m'),
    readinessProbe: { httpGet: { path: '/health', port: ports.sidecar }, ...timing(30, 5, 5) },
    volumeMounts: [mounts.conf, mounts.data],
  };
}

function exporter(cluster: MysqlCluster): Container {
  return {
    name: 'metrics-exporter',
    image: options.exporterImage,
    args: [
      `--web.listen-address=0.0.0.0:${ports.prometheus}`,
      '--collect.heartbeat',
      '--collect.heartbeat.database=sys_operator',
    ],
    ports: [{ name: 'prometheus', containerPort: ports.prometheus }],
    env: [
      ...secretEnv(cluster, { USER: 'METRICS_EXPORTER_USER', PASSWORD: 'METRICS_EXPORTER_PASSWORD' }),
      { name: 'DATA_SOURCE_NAME', value: `$(USER):$(PASSWORD)@(127.0.0.1:${ports.mysql})/` },
    ],
    resources: cpuUpTo('100m'),
    livenessProbe: { httpGet: { path: '/metrics', port: ports.prometheus }, ...timing(30, 30, 30) },
  };
}

const heartbeat: Container = {
  name: 'pt-heartbeat',
  args: [
    'pt-heartbeat',
    login,
    '--database=sys_operator',
    '--table=heartbeat',
    '--create-table',
    '--update',
    '--replace',
    '--check-read-only',
  ],
  resources: cpuUpTo('50m'),
  volumeMounts: [mounts.conf],
};

function queryKiller(limits: NonNullable<MysqlSpec['queryLimits']>): Container {
  const valued = Object.entries({
    '--busy-time': limits.maxQueryTime.toString(),
    '--idle-time': limits.maxIdleTime?.toString(),
    '--victims': limits.kill,
    '--ignore-db': limits.ignoreDb?.join('|'),
    '--ignore-command': limits.ignoreCommands?.join('|'),
    '--ignore-user': limits.ignoreUser?.join('|'),
  }).flatMap(([flag, value]) => (value ? [flag, value] : []));
  const action = limits.killMode === 'connection' ? '--kill' : '--kill-query';
  return {
    name: 'pt-kill',
    args: ['pt-kill', login, '--host=127.0.0.1', '--print', '--wait-after-kill=1', action, ...valued],
    resources: cpuUpTo('50m'),
    volumeMounts: [mounts.conf],
  };
}

function timing(initialDelaySeconds: number, timeoutSeconds: number, periodSeconds: number): Probe {
  return { initialDelaySeconds, timeoutSeconds, periodSeconds, successThreshold: 1, failureThreshold: 3 };
}

function cpuUpTo(limit: string): ResourceRequirements {
  return { requests: { cpu: '10m' }, limits: { cpu: limit } };
}
