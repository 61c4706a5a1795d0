import { checksum, ConfigMap, isOwnedBy, merge } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { cluster } from './cluster.js';
import { mountedConfig } from './running.js';
import { labelsOf, nameOf, settingsOf } from './settings.js';
import { assetKey, hasTls, tlsAssets, tlsFolder, type Cluster } from './tls.js';
import { toToml } from './toml.js';

export const configKey = 'config-file';

function configFile(owner: TidbNGMonitoring, tidb: Cluster): string {
  const path = (key: string): string => `${tlsFolder}/${assetKey(tidb, key)}`;
  const security = { 'ca-path': path('ca.crt'), 'cert-path': path('tls.crt'), 'key-path': path('tls.key') };
  return toToml(owner.spec.ngMonitoring.config, hasTls(tidb) ? security : undefined);
}

/** A new name rolls the pod. The old ConfigMap is pruned only once the StatefulSet, which needs this one, is ready. */
export const config = TidbNGMonitoring.owns(ConfigMap, {
  // The file must not name TLS assets that have not been copied.
  needs: { cluster, tlsAssets, mountedConfig },
  paused: ({ owner }) => owner.spec.paused,
  name({ owner, needs: { cluster: tidb, mountedConfig: mounted } }) {
    const file = configFile(owner, tidb);
    const rolls = settingsOf(owner).configUpdateStrategy === 'RollingUpdate';
    const keepsName = !rolls || owner.spec.paused || mounted?.data?.[configKey] === file;
    if (mounted && isOwnedBy(mounted, owner) && keepsName) return mounted.metadata.name;
    return rolls ? `${nameOf(owner)}-${checksum(file).slice(0, 7)}` : nameOf(owner);
  },
  mutate(map, { owner, needs }) {
    merge(map.metadata, { labels: labelsOf(owner) });
    map.data = { [configKey]: configFile(owner, needs.cluster) };
  },
});
