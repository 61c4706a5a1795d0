import type { Fault } from 'kube-syncer';
import type { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { selectorLabels } from './names.js';
import { mysqlImages } from './options.js';

/** The rules that the schema cannot state. */
export function validate(cluster: MysqlCluster): Fault[] {
  const { metadata, spec } = cluster;
  const faults: Fault[] = [];
  const reject = (path: string[], message: string): number => faults.push({ path, message });

  // It starts the names of Services, and of a StatefulSet, which has room for 52 characters.
  if (!/^[a-z][a-z0-9-]{0,45}$/.test(metadata.name)) {
    reject(['metadata', 'name'], 'must start with a letter, and have no dot and at most 46 characters');
  }
  if (!spec.image) {
    reject(
      ['spec', 'mysqlVersion'],
      `has no known image: use ${[...mysqlImages.keys()].join(' or ')}, or set spec.image`,
    );
  }
  for (const [key, value] of Object.entries(spec.mysqlConf ?? {})) {
    if (/[\r\n]/.test(`${key}${value}`)) reject(['spec', 'mysqlConf', key], 'must fit on one line');
  }

  const labels = spec.podSpec?.labels ?? {};
  if (labels.role === 'master') reject(['spec', 'podSpec', 'labels', 'role'], 'would make every pod the master');
  for (const [key, value] of Object.entries(selectorLabels(cluster))) {
    if ((labels[key] ?? value) !== value)
      reject(['spec', 'podSpec', 'labels', key], `selects the pods, so it must be ${value}`);
  }
  return faults;
}
