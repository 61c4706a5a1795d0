import { TerminalError, type PersistentVolumeClaim, type PodSpec } from 'kube-syncer';
import type { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { component } from './settings.js';

export function claimTemplates({ spec: { ngMonitoring } }: TidbNGMonitoring): PersistentVolumeClaim[] {
  const { requests, storageClassName: defaultClass, storageVolumes = [] } = ngMonitoring;
  const claim = (name: string, storage: string, storageClassName = defaultClass): PersistentVolumeClaim => ({
    metadata: { name },
    spec: { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage } } },
  });
  return [
    claim(component, String(requests?.storage)),
    ...storageVolumes.map((volume) =>
      claim(`${component}-${volume.name}`, volume.storageSize, volume.storageClassName),
    ),
  ];
}

/** The server may accept such a StatefulSet, delete its pod, and then fail to make a new one. */
export function checkMounts(pod: PodSpec, claims: readonly PersistentVolumeClaim[] = []): void {
  const volumes = [...(pod.volumes ?? []).map(({ name }) => name), ...claims.map(({ metadata }) => metadata?.name)];
  const mounts = [...(pod.initContainers ?? []), ...pod.containers].flatMap(({ volumeMounts = [] }) => volumeMounts);
  const dangling = mounts.find(({ name }) => !volumes.includes(name));
  if (dangling) {
    throw new TerminalError(`the mount "${dangling.name}" has no volume, and claims cannot be added to a StatefulSet`);
  }
}
