import type { MysqlSpec } from '../../schemas/mysql-cluster.js';

/** Copies the fields of early manifests to their present places. The result is saved. */
export function migrate({ spec }: { spec: MysqlSpec }): void {
  if (!spec.backupURL && spec.backupUri) spec.backupURL = spec.backupUri;

  const volume = (spec.volumeSpec ??= {});
  if (volume.persistentVolumeClaim || volume.hostPath || volume.emptyDir) return;
  const { accessModes, dataSource, resources, selector, storageClassName, volumeMode, volumeName } = volume;
  volume.persistentVolumeClaim = {
    accessModes,
    dataSource,
    resources,
    selector,
    storageClassName,
    volumeMode,
    volumeName,
  };
}
