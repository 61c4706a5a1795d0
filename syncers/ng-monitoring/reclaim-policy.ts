import { PersistentVolume, PersistentVolumeClaim } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { instanceLabels } from './settings.js';

export const claims = TidbNGMonitoring.lists(PersistentVolumeClaim, {
  selector: ({ owner }) => instanceLabels(owner),
});

export const reclaimPolicy = TidbNGMonitoring.patches(PersistentVolume, {
  needs: { claims },
  each: ({ needs }) => needs.claims.filter((claim) => claim.spec?.volumeName),
  name: ({ item }) => item.spec?.volumeName ?? '',
  required: true,
  ifPermitted: true,
  mutate({ spec }, { owner, item }) {
    // A claim can name anyone's volume. Only the volume says whose it is.
    if (spec.claimRef?.uid === item.metadata.uid) spec.persistentVolumeReclaimPolicy = owner.spec.pvReclaimPolicy;
  },
});
