import { merge, StatefulSet } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { cluster } from './cluster.js';
import { config, configKey } from './config.js';
import { configFileName, serverContainer } from './container.js';
import { labelsOf, nameOf, settingsOf } from './settings.js';
import { checkMounts, claimTemplates } from './storage.js';
import { hasTls, tlsAssets } from './tls.js';

export const statefulSet = TidbNGMonitoring.owns(StatefulSet, {
  needs: { cluster, tlsAssets, config },
  paused: ({ owner }) => owner.spec.paused,
  adopt: true,
  name: ({ owner }) => nameOf(owner),
  // Stricter than `isReady` under OnDelete: until the pod is replaced, it mounts the old ConfigMap.
  ready: ({ metadata, status }) =>
    status?.observedGeneration === metadata.generation && status?.updatedReplicas === 1 && status.readyReplicas === 1,
  mutate(set, { owner, needs, current }) {
    const settings = settingsOf(owner);
    const labels = labelsOf(owner);
    const items = [{ key: configKey, path: configFileName }];
    const tls = { name: 'tc-client-tls', secret: { secretName: needs.tlsAssets.metadata.name } };

    if (!current) {
      // None of these can be changed later.
      set.spec.serviceName = nameOf(owner);
      set.spec.selector = { matchLabels: labels };
      set.spec.podManagementPolicy = settings.podManagementPolicy ?? 'Parallel';
      set.spec.volumeClaimTemplates = claimTemplates(owner);
    }
    merge(set, {
      metadata: { labels },
      spec: {
        replicas: 1,
        // Without a partition, a pod that is lost in mid-roll comes back in its old form.
        updateStrategy:
          settings.statefulSetUpdateStrategy === 'OnDelete'
            ? { type: 'OnDelete' }
            : { type: 'RollingUpdate', rollingUpdate: { partition: 0 } },
        template: {
          metadata: { labels: { ...settings.labels, ...labels }, annotations: settings.annotations },
          spec: {
            initContainers: settings.initContainers,
            containers: [serverContainer(owner, needs.cluster), ...(settings.additionalContainers ?? [])],
            volumes: [
              { name: 'config', configMap: { name: needs.config.metadata.name, items } },
              ...(hasTls(needs.cluster) ? [tls] : []),
              ...(settings.additionalVolumes ?? []),
            ],
            affinity: settings.affinity,
            tolerations: settings.tolerations,
            nodeSelector: settings.nodeSelector,
            imagePullSecrets: settings.imagePullSecrets,
            priorityClassName: settings.priorityClassName,
            schedulerName: settings.schedulerName,
            securityContext: settings.podSecurityContext,
            terminationGracePeriodSeconds: settings.terminationGracePeriodSeconds,
          },
        },
      },
    });
    checkMounts(set.spec.template.spec, set.spec.volumeClaimTemplates);
  },
});
