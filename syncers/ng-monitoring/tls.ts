import { merge, Secret, shortName, type ObjectOf } from 'kube-syncer';
import type { TidbCluster } from '../../schemas/tidb-cluster.js';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { cluster } from './cluster.js';
import { labelsOf } from './settings.js';

export type Cluster = ObjectOf<typeof TidbCluster>;

export const tlsFolder = '/var/lib/tc-client-tls';

export function hasTls({ spec }: Cluster): boolean {
  return spec.tlsCluster?.enabled === true;
}

/** The name under which a key of the cluster's client Secret is copied. */
export function assetKey({ metadata }: Cluster, key: string): string {
  return `${metadata.name}_${metadata.namespace}_${key}`;
}

export const clientSecret = TidbNGMonitoring.reads(Secret, {
  needs: { cluster },
  when: ({ needs }) => hasTls(needs.cluster),
  namespace: ({ needs }) => needs.cluster.metadata.namespace,
  name: ({ needs }) => `${needs.cluster.metadata.name}-cluster-client-secret`,
});

export const tlsAssets = TidbNGMonitoring.owns(Secret, {
  needs: { cluster, clientSecret },
  name: ({ owner }) => shortName(`${owner.metadata.name}-tc-client-tls`, Secret),
  mutate(secret, { owner, needs }) {
    const assets = Object.entries(needs.clientSecret?.data ?? {});
    merge(secret.metadata, { labels: labelsOf(owner) });
    secret.data = Object.fromEntries(assets.map(([key, value]) => [assetKey(needs.cluster, key), value]));
  },
});
