// The benchmark's operator, written with @kubernetes/client-node alone: informers, a queue, and create or patch.
import * as k8s from '@kubernetes/client-node';
import isMatch from 'lodash/isMatch.js';
import { ownerKind, passwordKey, type Cluster } from './desired.js';
import { kubeConfig, obey, passed, workers } from './harness.js';
import { childKinds, childrenOf, eventOf, pathOf, readyPatch, type Child } from './manifests.js';

type Owner = Cluster & { status?: { observedGeneration?: number; readyReplicas?: number } };
type Cache<T extends k8s.KubernetesObject> = k8s.Informer<T> & k8s.ObjectCache<T>;

const retryMs = 100;
const config = new k8s.KubeConfig();
config.loadFromFile(kubeConfig);
const objects = k8s.KubernetesObjectApi.makeApiClient(config);
const custom = config.makeApiClient(k8s.CustomObjectsApi);
const log = (fields: object): void => console.error(JSON.stringify({ time: new Date(), ...fields }));

const [waiting, active] = [new Set<string>(), new Set<string>()];
let isStarted = false;

function enqueue(namespace: string | undefined, name: string | undefined): void {
  waiting.add(`${namespace}/${name}`);
  dispatch();
}

function dispatch(): void {
  for (const key of waiting) {
    if (!isStarted || active.size >= workers) return;
    if (active.has(key)) continue;
    waiting.delete(key);
    active.add(key);
    const [namespace = '', name = ''] = key.split('/');
    void reconcile(namespace, name)
      .catch((error: unknown) => {
        log({ key, error: String(error) });
        setTimeout(enqueue, retryMs, namespace, name);
      })
      .finally(() => {
        active.delete(key);
        dispatch();
      });
  }
}

function inform<T extends k8s.KubernetesObject>(
  kind: { apiVersion: string; kind: string; plural: string },
  onChange: (object: T) => void,
): Cache<T> {
  const informer = k8s.makeInformer<T>(config, pathOf(kind), () => objects.list<T>(kind.apiVersion, kind.kind));
  for (const verb of ['add', 'update', 'delete'] as const) informer.on(verb, onChange);
  informer.on('error', () => void setTimeout(() => void informer.start(), retryMs));
  return informer;
}

function inheritChange({ metadata }: k8s.KubernetesObject): void {
  const owner = metadata?.ownerReferences?.find(({ kind }) => kind === ownerKind.kind);
  if (owner) enqueue(metadata?.namespace, owner.name);
}

const owners = inform<Owner>(ownerKind, ({ metadata }) => enqueue(metadata.namespace, metadata.name));
const caches = new Map(
  Object.entries(childKinds).map(([kind, resource]) => [kind, inform({ ...resource, kind }, inheritChange)]),
);

async function reconcile(namespace: string, name: string): Promise<void> {
  const owner = owners.get(name, namespace);
  if (!owner) return;
  const secret: k8s.V1Secret | undefined = caches.get('Secret')?.get(`${name}-secret`, namespace);
  const children = childrenOf(owner, secret?.data?.[passwordKey]);
  for (const [key, child] of Object.entries(children)) await sync(owner, key, child);
  passed(name);

  const set: k8s.V1StatefulSet | undefined = caches.get('StatefulSet')?.get(name, namespace);
  const readyReplicas = set?.status?.readyReplicas ?? 0;
  if (isMatch(owner.status ?? {}, { observedGeneration: owner.metadata.generation, readyReplicas })) return;
  const [group = '', version = ''] = ownerKind.apiVersion.split('/');
  const target = { group, version, plural: ownerKind.plural, namespace, name };
  await custom.patchNamespacedCustomObjectStatus({ ...target, body: readyPatch(owner, readyReplicas) });
}

async function sync(owner: Owner, key: string, child: Child): Promise<void> {
  const { apiVersion, kind, ...wanted } = child;
  const { name, namespace } = child.metadata;
  const current = caches.get(kind)?.get(name, namespace);
  // A subset is enough, so the server's defaults cause no writes.
  if (current && isMatch(current, wanted)) return;
  await (current ? objects.patch(child as k8s.KubernetesObject) : objects.create(child as k8s.KubernetesObject));
  const message = `${current ? 'Updated' : 'Created'} ${kind} ${name}`;
  log({ owner: owner.metadata.name, message });
  await objects.create(eventOf(owner, key, message) as k8s.KubernetesObject);
}

obey({
  resync: () => owners.list().forEach(({ metadata }) => enqueue(metadata.namespace, metadata.name)),
  stop: () => process.exit(),
});
await Promise.all([owners, ...caches.values()].map((informer) => informer.start()));
isStarted = true;
dispatch();
