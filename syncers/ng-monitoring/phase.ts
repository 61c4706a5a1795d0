import type { ObjectOf, Pod, StatefulSet } from 'kube-syncer';

export function phaseOf(
  { metadata, spec, status }: ObjectOf<typeof StatefulSet>,
  pods: readonly ObjectOf<typeof Pod>[],
): 'Upgrade' | 'Normal' {
  if (status?.currentRevision !== status?.updateRevision) return 'Upgrade';
  const isUnobserved = (metadata.generation ?? 0) > (status?.observedGeneration ?? 0);
  if (isUnobserved && spec?.replicas === status?.replicas) return 'Upgrade';
  for (const pod of pods) {
    const revision = pod.metadata.labels?.['controller-revision-hash'];
    if (revision === undefined) break;
    if (revision !== status?.updateRevision) return 'Upgrade';
  }
  return 'Normal';
}
