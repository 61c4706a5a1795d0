import { merge, Service } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { baseName, fullLabels, headlessName, ports, selectorLabels } from './names.js';

const mysql = { name: 'mysql', port: ports.mysql, targetPort: ports.mysql, protocol: 'TCP' };
const prometheus = { name: 'prometheus', port: ports.prometheus, targetPort: ports.prometheus, protocol: 'TCP' };

/** Gives each pod a DNS name. */
export const headlessService = MysqlCluster.owns(Service, {
  name: ({ owner }) => headlessName(owner),
  mutate(service, { owner }) {
    merge(service, {
      metadata: { labels: fullLabels(owner) },
      spec: { clusterIP: 'None', selector: selectorLabels(owner), ports: [mysql, prometheus] },
    });
  },
});

/** For writes. */
export const masterService = MysqlCluster.owns(Service, {
  name: ({ owner }) => `${baseName(owner)}-master`,
  mutate(service, { owner }) {
    merge(service, {
      metadata: { labels: fullLabels(owner) },
      spec: { type: 'ClusterIP', selector: { ...selectorLabels(owner), role: 'master' }, ports: [mysql] },
    });
  },
});

/** For reads. */
export const healthyService = MysqlCluster.owns(Service, {
  name: ({ owner }) => baseName(owner),
  mutate(service, { owner }) {
    merge(service, {
      metadata: { labels: fullLabels(owner) },
      spec: { type: 'ClusterIP', selector: { ...selectorLabels(owner), healthy: 'yes' }, ports: [mysql] },
    });
  },
});
