import { TidbCluster } from '../../schemas/tidb-cluster.js';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';

export const cluster = TidbNGMonitoring.reads(TidbCluster, {
  namespace: ({ owner }) => owner.spec.clusters[0]?.namespace || owner.metadata.namespace,
  // The schema demands exactly one entry, which the type does not say.
  name: ({ owner }) => owner.spec.clusters[0]?.name ?? '',
});
