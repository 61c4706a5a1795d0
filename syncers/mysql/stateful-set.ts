import { checksum, isReady, merge, StatefulSet } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { configMap } from './config-map.js';
import { containers, initContainers } from './containers.js';
import { baseName, fullLabels, headlessName, ports, selectorLabels } from './names.js';
import { secret } from './secret.js';
import { claimTemplates, volumes } from './volumes.js';

export const statefulSet = MysqlCluster.owns(StatefulSet, {
  needs: { configMap, secret },
  name: ({ owner }) => baseName(owner),
  mutate(set, { owner, needs, current }) {
    const { replicas, podSpec = {} } = owner.spec;
    // The server refuses any later change of the claim templates.
    if (!current) set.spec.volumeClaimTemplates = claimTemplates(owner);

    merge(set, {
      metadata: { labels: fullLabels(owner) },
      spec: {
        replicas,
        serviceName: headlessName(owner),
        selector: { matchLabels: selectorLabels(owner) },
        template: {
          metadata: {
            labels: { ...fullLabels(owner), ...podSpec.labels },
            annotations: {
              ...podSpec.annotations,
              // The pods restart when the content of either changes.
              config_rev: checksum(needs.configMap),
              secret_rev: checksum(needs.secret),
              'prometheus.io/scrape': 'true',
              'prometheus.io/port': String(ports.prometheus),
            },
          },
          spec: {
            securityContext: { fsGroup: 999 },
            affinity: podSpec.affinity,
            nodeSelector: podSpec.nodeSelector,
            imagePullSecrets: podSpec.imagePullSecrets,
            initContainers: initContainers(owner),
            containers: containers(owner),
            volumes: volumes(owner, current),
          },
        },
      },
    });
  },
});

/** Keeps the cluster from being `Ready` until its pods are. As a step of its own, it holds back no other. */
export const rollout = MysqlCluster.reads(StatefulSet, {
  needs: { statefulSet },
  name: ({ needs }) => needs.statefulSet.metadata.name,
  ready: isReady,
});
