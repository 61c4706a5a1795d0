import { Deployment, isKind, merge, parseManifests, type KubeObject, type Live } from 'kube-syncer';

for (const object of parseManifests('')) {
  if (!isKind(object, Deployment)) continue;
  merge(object, { spec: { replicas: 7 } });
  // @ts-expect-error: a Deployment has no such field.
  merge(object, { spec: { replicaz: 7 } });
}

declare const stored: Live<KubeObject>;
if (isKind(stored, Deployment) && stored.spec) {
  // @ts-expect-error: a stored object is frozen.
  stored.spec.replicas = 7;
}
