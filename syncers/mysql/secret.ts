import { encodeSecret, generateOnce, randomPassword, Secret, TerminalError } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { options } from './options.js';

/** The Secret is the user's: it gains the operator's credentials, but is never created or deleted. */
export const secret = MysqlCluster.patches(Secret, {
  name: ({ owner }) => owner.spec.secretName,
  required: true,
  mutate(secret) {
    if (secret.data.ROOT_PASSWORD === undefined) throw new TerminalError('the key ROOT_PASSWORD is missing');

    // Only letters and digits are generated, since the sidecar puts these values into SQL as they are.
    generateOnce(secret, 'REPLICATION_USER', () => `repl_${randomPassword(5)}`);
    generateOnce(secret, 'METRICS_EXPORTER_USER', () => `exp_${randomPassword(5)}`);
    for (const key of ['REPLICATION_PASSWORD', 'METRICS_EXPORTER_PASSWORD', 'BACKUP_USER', 'BACKUP_PASSWORD']) {
      generateOnce(secret, key, () => randomPassword(18));
    }

    const topology = { ORC_TOPOLOGY_USER: options.topologyUser, ORC_TOPOLOGY_PASSWORD: options.topologyPassword };
    Object.assign(secret.data, encodeSecret(topology));
  },
});
