// Whole objects, for the contenders that have no framework to make them.
import { createHash, randomBytes } from 'node:crypto';
import type { KubeObject } from 'kube-syncer';
import { budgetSpec, configData, labelsOf, operatorName, ownerKind, passwordKey } from './desired.js';
import { serviceSpec, statefulSetSpec, type Cluster } from './desired.js';

export const childKinds = {
  ConfigMap: { apiVersion: 'v1', plural: 'configmaps' },
  Secret: { apiVersion: 'v1', plural: 'secrets' },
  Service: { apiVersion: 'v1', plural: 'services' },
  StatefulSet: { apiVersion: 'apps/v1', plural: 'statefulsets' },
  PodDisruptionBudget: { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' },
};

export type Child = KubeObject & { kind: keyof typeof childKinds };

/** A collection's URL path, in one namespace or in all. */
export function pathOf({ apiVersion, plural }: { apiVersion: string; plural: string }, namespace?: string): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  return `${root}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}

function newPassword(): string {
  return Buffer.from(randomBytes(12).toString('hex')).toString('base64');
}

/** The children in the order in which they are written. `password` is in base 64. */
export function childrenOf(cluster: Cluster, password = newPassword()): Record<string, Child> {
  const { name, namespace, uid } = cluster.metadata;
  const ownerReferences = [
    { apiVersion: ownerKind.apiVersion, kind: ownerKind.kind, name, uid, controller: true, blockOwnerDeletion: true },
  ];
  const child = (kind: Child['kind'], suffix: string, content: object): Child => ({
    apiVersion: childKinds[kind].apiVersion,
    kind,
    metadata: { name: name + suffix, namespace, labels: labelsOf(cluster), ownerReferences },
    ...content,
  });
  const data = configData(cluster);
  const checksum = createHash('sha256')
    .update(JSON.stringify([data, password]))
    .digest('hex');
  return {
    Config: child('ConfigMap', '-config', { data }),
    Secret: child('Secret', '-secret', { data: { [passwordKey]: password } }),
    Headless: child('Service', '-headless', { spec: serviceSpec(cluster, 'headless') }),
    Primary: child('Service', '-primary', { spec: serviceSpec(cluster, 'primary') }),
    Replica: child('Service', '-replica', { spec: serviceSpec(cluster, 'replica') }),
    Servers: child('StatefulSet', '', { spec: statefulSetSpec(cluster, checksum) }),
    Budget: child('PodDisruptionBudget', '', { spec: budgetSpec(cluster) }),
  };
}

export function eventOf({ metadata: { name, namespace, uid } }: Cluster, key: string, message: string): KubeObject {
  const now = new Date();
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${name}.${randomBytes(8).toString('hex')}`, namespace },
    involvedObject: { apiVersion: ownerKind.apiVersion, kind: ownerKind.kind, name, namespace, uid },
    type: 'Normal',
    reason: `${key}Synced`,
    message,
    source: { component: operatorName },
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };
}

/** A JSON patch of the status subresource. */
export function readyPatch({ metadata: { generation } }: Cluster, readyReplicas: number): object[] {
  const ready = {
    type: 'Ready',
    status: 'True',
    reason: 'Synced',
    message: 'Every child is in place',
    observedGeneration: generation,
    lastTransitionTime: new Date().toISOString(),
  };
  return [
    { op: 'add', path: '/status', value: { observedGeneration: generation, readyReplicas, conditions: [ready] } },
  ];
}
