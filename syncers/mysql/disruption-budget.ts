import { intOrString, merge, PodDisruptionBudget } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { baseName, fullLabels, selectorLabels } from './names.js';

export const disruptionBudget = MysqlCluster.owns(PodDisruptionBudget, {
  when: ({ owner }) => owner.spec.minAvailable !== undefined,
  name: ({ owner }) => baseName(owner),
  mutate(budget, { owner }) {
    merge(budget, {
      metadata: { labels: fullLabels(owner) },
      spec: {
        minAvailable: intOrString(owner.spec.minAvailable ?? 0),
        selector: { matchLabels: selectorLabels(owner) },
      },
    });
  },
});
