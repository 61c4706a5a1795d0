import { findCondition, isConditionTrue, Pod } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { selectorLabels } from './names.js';

/** The pods that the master Service selects now. */
export const labelledMasters = MysqlCluster.lists(Pod, {
  selector: ({ owner }) => ({ ...selectorLabels(owner), role: 'master' }),
});

/** Turns what the orchestrator reports in `status.nodes` into the labels that the Services select by. */
export const podLabels = MysqlCluster.patches(Pod, {
  needs: { labelledMasters },
  each({ owner, needs }) {
    const nodes = nodesOf(owner);
    // If several claim to be the master, the one that was promoted last is.
    const [master] = nodes.filter((node) => node.isMaster).sort((a, b) => b.since - a.since);
    const replicas = nodes.filter((node) => node.pod !== master?.pod);
    const labelled = replicas.map(({ pod, isCurrent }) => ({ pod, role: 'replica', healthy: isCurrent }));
    if (!master) return labelled;

    const forgotten = needs.labelledMasters
      .filter(({ metadata }) => !nodes.some((node) => node.pod === metadata.name))
      .map(({ metadata }) => ({ pod: metadata.name, role: 'replica', healthy: false }));
    // The master comes last, so that two pods never have that role at once.
    return [...forgotten, ...labelled, { pod: master.pod, role: 'master', healthy: true }];
  },
  name: ({ item }) => item.pod,
  mutate({ metadata }, { item }) {
    metadata.labels.role = item.role;
    metadata.labels.healthy = item.healthy ? 'yes' : 'no';
  },
});

function nodesOf({ status }: MysqlCluster): { pod: string; isMaster: boolean; since: number; isCurrent: boolean }[] {
  const nodes = (status?.nodes ?? []).map(({ name, conditions }) => ({
    pod: name.replace(/\..*/, ''),
    isMaster: isConditionTrue(conditions, 'Master'),
    since: Date.parse(findCondition(conditions, 'Master')?.lastTransitionTime ?? '') || 0,
    isCurrent: isConditionTrue(conditions, 'Replicating') && !isConditionTrue(conditions, 'Lagged'),
  }));
  // A pod that is listed under two host names would be labelled back and forth.
  return [...new Map(nodes.map((node) => [node.pod, node])).values()].filter(({ pod }) => pod !== '');
}
