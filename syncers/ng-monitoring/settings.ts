import { labelValue, shortName, StatefulSet } from 'kube-syncer';
import type { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';

type Spec = TidbNGMonitoring['spec'];

export const component = 'ng-monitoring';
export const port = 12020;

/** The name of the Service and the StatefulSet, and the stem of the ConfigMap's. */
export function nameOf(owner: TidbNGMonitoring): string {
  return shortName(`${owner.metadata.name}-${component}`, StatefulSet);
}

export function instanceLabels(owner: TidbNGMonitoring): Record<string, string> {
  return {
    'app.kubernetes.io/name': 'tidb-ng-monitoring',
    'app.kubernetes.io/managed-by': 'tidb-operator',
    'app.kubernetes.io/instance': labelValue(owner.metadata.name),
  };
}

export function labelsOf(owner: TidbNGMonitoring): Record<string, string> {
  return { ...instanceLabels(owner), 'app.kubernetes.io/component': component };
}

/** The component's settings over the top-level ones. */
export function settingsOf({ spec }: TidbNGMonitoring): Spec & Spec['ngMonitoring'] {
  const own = spec.ngMonitoring;
  return {
    ...spec,
    ...own,
    labels: { ...spec.labels, ...own.labels },
    annotations: { ...spec.annotations, ...own.annotations },
    nodeSelector: { ...spec.nodeSelector, ...own.nodeSelector },
  };
}
