import { ConfigMap, Pod, StatefulSet } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { labelsOf, nameOf } from './settings.js';

/** The StatefulSet as it is before this pass changes it. */
export const running = TidbNGMonitoring.reads(StatefulSet, { name: ({ owner }) => nameOf(owner), required: false });

export const pods = TidbNGMonitoring.lists(Pod, { selector: ({ owner }) => labelsOf(owner), ifPermitted: true });

export const mountedConfig = TidbNGMonitoring.reads(ConfigMap, {
  needs: { running },
  name: ({ needs }) =>
    needs.running?.spec?.template.spec?.volumes?.find(({ name }) => name === 'config')?.configMap?.name,
  required: false,
});
