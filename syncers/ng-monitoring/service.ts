import { merge, Service } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { component, labelsOf, nameOf, port } from './settings.js';

export const service = TidbNGMonitoring.owns(Service, {
  paused: ({ owner }) => owner.spec.paused,
  name: ({ owner }) => nameOf(owner),
  mutate(draft, { owner }) {
    merge(draft, {
      metadata: { labels: labelsOf(owner) },
      spec: {
        clusterIP: 'None',
        publishNotReadyAddresses: true,
        selector: labelsOf(owner),
        ports: [{ name: component, port, targetPort: port, protocol: 'TCP' }],
      },
    });
  },
});
