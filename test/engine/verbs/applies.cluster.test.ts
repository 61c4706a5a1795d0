import { ConfigMap, defineKind, Namespace, parseManifests, Secret, Service } from 'kube-syncer';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, cluster, newNamespace, writes, type Json } from '../../helpers/cluster.js';
import { testEngine } from '../../helpers/operator.js';
import { cacheWithEngine } from '../../helpers/passes.js';
import { customKind } from '../../helpers/workbench.js';

const map = (name: string, metadata: Json = {}, data: Json = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});
const space = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const bundle = (objects: Json[], options: Json = {}) => ({
  app: Cache.applies({ kinds: [ConfigMap, Namespace, Secret, Service], objects: () => objects, ...options }),
});

test('applies a chart as Helm prints it, settles, and prunes what the chart drops', async () => {
  const { sync, names, owner, controllerOf } = await cacheWithEngine();
  const [service, secret] = parseManifests(`
# Source: app/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
  creationTimestamp: null
  annotations:
spec:
  selector:
  ports: [{ port: 80, nodePort: null }]
status: { loadBalancer: {} }
---
# Source: app/templates/empty.yaml
---
{ apiVersion: v1, kind: Secret, metadata: { name: token }, stringData: { token: abcdefgh } }
`);
  await sync(bundle([service, secret, map('a')]));
  const next = await testEngine();
  await next.engine.sync(controllerOf(bundle([service, secret, map('a')])), owner);
  expect(writes(await next.newRequests())).toEqual([]);

  expect((await sync(bundle([secret, map('a')]))).changes).toMatchObject([{ operation: 'deleted', name: 'web' }]);
  expect([await names(), await names(Secret)]).toEqual([['a'], ['login', 'token']]);
});

test("removes a field that the bundle drops, and keeps another writer's", async () => {
  const { sync, namespace } = await cacheWithEngine();
  await sync(bundle([map('a', {}, { kept: '1', dropped: '2' })]));
  await admin.mergePatch(ConfigMap, { namespace, name: 'a' }, { data: { theirs: '3' } });
  await sync(bundle([map('a', {}, { kept: '1' })]));
  expect((await admin.get(ConfigMap, { namespace, name: 'a' })).data).toEqual({ kept: '1', theirs: '3' });
});

test.each([
  [
    'an unlisted kind',
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'b' } },
    'which kinds does not list',
  ],
  ['another namespace', map('b', { namespace: 'kube-system' }), 'otherNamespaces can allow that'],
  ['an object twice', map('a'), 'twice'],
  ['content under metadata', map('b', { data: { a: '1' } }), 'ConfigMap b has the unknown field metadata.data'],
  [
    'an object without a name',
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: {} },
    'objects[1] has no metadata.name',
  ],
])('writes nothing of a bundle with %s', async (_what, object, message) => {
  const { sync, names } = await cacheWithEngine();
  await expect(sync(bundle([map('a'), object]))).rejects.toThrow(message);
  expect(await names()).toEqual([]);
});

test('makes a namespace first, and does not prune it while the bundle has objects in it', async () => {
  const { sync, namespace, names } = await cacheWithEngine();
  const name = `${namespace}-app`;
  const options = { otherNamespaces: () => [name], concurrency: 4 };
  await sync(bundle([map('a', { namespace: name }), space(name)], options));
  await sync(bundle([map('a', { namespace: name })], options));
  expect([await names(ConfigMap, name), (await admin.get(Namespace, { name })).metadata.deletionTimestamp]).toEqual([
    ['a'],
    undefined,
  ]);
});

test('cleans up its objects in another namespace with the owner', async () => {
  const { sync, owner, names } = await cacheWithEngine();
  const far = await newNamespace();
  const syncers = bundle([map('a')], { namespace: () => far });
  await sync(syncers);
  await admin.delete(Cache, owner.metadata);
  await sync(syncers);
  expect(await names(ConfigMap, far)).toEqual([]);
});

test('with ifServed, leaves out the objects of a missing kind and still prunes', async () => {
  const { sync, names } = await cacheWithEngine();
  const Monitor = defineKind({ apiVersion: 'absent.example.com/v1', kind: 'Monitor', plural: 'monitors' });
  const monitor = { apiVersion: Monitor.apiVersion, kind: 'Monitor', metadata: { name: 'a' } };
  const options = { kinds: [ConfigMap, Monitor], ifServed: true };
  await sync(bundle([monitor, map('old')], options));
  expect([(await sync(bundle([monitor, map('new')], options))).state, await names()]).toEqual(['ready', ['new']]);
});

test('is planned through a read-only external syncer, with its Secrets masked', async () => {
  const { engine, controllerOf, owner } = await cacheWithEngine();
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'token' },
    stringData: { token: 'correct-battery' },
  };
  const chart = Cache.external({
    readOnly: true,
    sync: async () => [map('a', {}, { url: 'db://correct-battery' }), secret],
  });
  const plan = await engine.plan(
    controllerOf(bundle([], { needs: { chart }, objects: ({ needs }: Json) => needs.chart })),
    owner,
  );
  expect(plan.changes.map(({ name }) => name)).toEqual(['a', 'token']);
  expect(JSON.stringify(plan)).not.toMatch(new RegExp(`correct-battery|${btoa('correct-battery')}`));
});

describe('with a version that is not served', () => {
  const gadget = ({ apiVersion, kind }: Json, name: string) => ({ apiVersion, kind, metadata: { name } });
  let Served: Json, Unserved: Json;
  beforeAll(async () => {
    Served = await customKind({}).install();
    Unserved = defineKind({ apiVersion: Served.apiVersion.replace('/v1', '/v2'), kind: 'Gadget', plural: 'gadgets' });
  });

  test('still prunes in the version that is', async () => {
    const { sync, names } = await cacheWithEngine();
    const options = { kinds: [Served, Unserved], ifServed: true };
    await sync(bundle([gadget(Served, 'a'), gadget(Served, 'b')], options));
    await sync(bundle([gadget(Served, 'a')], options));
    expect(await names(Served)).toEqual(['a']);
  });

  test('keeps its dependents from pruning what belongs to an object that still exists', async () => {
    const { sync, names } = await cacheWithEngine();
    for (const Kind of [Served, Unserved, Unserved]) {
      const needs = bundle([gadget(Kind, 'a')], { kinds: [Kind], ifServed: true });
      await sync({
        notes: Cache.owns(ConfigMap, {
          needs,
          each: ({ needs }) => needs.app,
          name: ({ item }) => item.metadata.name,
          mutate() {},
        }),
      });
    }
    expect([await names(), await names(Served)]).toEqual([['a'], ['a']]);
  });
});

test('an object that its chart tells Helm to keep is not pruned, and outlives its owner', async () => {
  const { sync, namespace, names } = await cacheWithEngine();
  const annotations = { 'helm.sh/resource-policy': 'keep' };
  const objects = [{ name: 'kept', annotations }, { name: 'other' }].map((metadata) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
  }));
  await sync({ bundle: Cache.applies({ kinds: [ConfigMap], objects: () => objects }) });
  await sync({ bundle: Cache.applies({ kinds: [ConfigMap], objects: () => [] }) });
  expect(await names()).toEqual(['kept']);
  expect((await admin.get(ConfigMap, { namespace, name: 'kept' })).metadata.ownerReferences).toBeUndefined();
});

test('an object that an admin tells Helm to keep is not pruned, and outlives its owner', async () => {
  const { sync, namespace } = await cacheWithEngine();
  const annotations = { 'helm.sh/resource-policy': 'keep' };
  await sync(bundle([map('wanted'), map('dropped')]));
  for (const name of ['wanted', 'dropped'])
    await admin.mergePatch(ConfigMap, { namespace, name }, { metadata: { annotations } });
  await sync(bundle([map('wanted')]));
  for (const name of ['wanted', 'dropped'])
    expect((await admin.get(ConfigMap, { namespace, name })).metadata.ownerReferences).toBeUndefined();
  expect((await sync(bundle([map('wanted')]))).changes).toEqual([]);
});

test('an object that an admin tells Helm to keep just before its delete is not pruned', async () => {
  const { sync, namespace, names, controllerOf, owner } = await cacheWithEngine();
  const metadata = { annotations: { 'helm.sh/resource-policy': 'keep' } };
  await sync(bundle([map('dropped')]));
  const proxy = await startFaultProxy(cluster, {
    seed: 1,
    rate: 0,
    async beforeForward({ method }) {
      if (method === 'DELETE') await admin.mergePatch(ConfigMap, { namespace, name: 'dropped' }, { metadata });
    },
  });
  onTestFinished(() => proxy.close());
  const { engine } = await testEngine({ kubeConfig: proxy.kubeConfig });
  await engine.sync(controllerOf(bundle([])), owner);
  expect(await names()).toEqual(['dropped']);
});

test('an object that an admin tells Helm to keep stays when its bundle is renamed before the next pass', async () => {
  const { sync, namespace } = await cacheWithEngine();
  const key = { namespace, name: 'dropped' };
  await sync(bundle([map('dropped')]));
  await admin.mergePatch(ConfigMap, key, { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } });
  await sync({ renamed: bundle([]).app });
  const kept = await admin.get(ConfigMap, key);
  expect([kept?.metadata.name, kept?.metadata.ownerReferences]).toEqual(['dropped', undefined]);
});
