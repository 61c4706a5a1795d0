import { ConfigMap } from 'kube-syncer';
import { expect, test } from 'vitest';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, cluster, type Json } from '../../helpers/cluster.js';
import { testEngine } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled } from '../../helpers/passes.js';

/** A ConfigMap stands in for a Job: it is ready once it has the key `done`. */
async function setUp() {
  const cache = await cacheWithEngine();
  const key = { namespace: cache.namespace, name: 'migrate' };
  const syncersFor = (image: string) => {
    const migration = mapCalled('migrate', {
      oncePer: () => image,
      immutable: 'create-only',
      ready: (map: Json) => map.data?.done === 'yes',
    });
    return { app: mapCalled('app', { needs: { migration }, mutate: (map: Json) => void (map.data.image = image) }) };
  };
  /** Each pass is a new process. */
  const pass = async (image: string, owner = cache.owner) =>
    (await testEngine()).engine.sync(cache.controllerOf(syncersFor(image)), owner);
  async function complete(image: string) {
    await pass(image);
    await admin.mergePatch(ConfigMap, key, { data: { done: 'yes' } });
    await pass(image);
  }
  return { ...cache, key, pass, complete };
}

test('a finished child is not created again after it was deleted', async () => {
  const { pass, complete, key, names } = await setUp();
  await complete('v1');
  await admin.delete(ConfigMap, key);
  expect([(await pass('v1')).state, await names()]).toEqual(['ready', ['app']]);
});

test('a finished child that comes back during a pass is not pruned', async () => {
  const { sync, key, names } = await setUp();
  const migration = mapCalled('migrate', { oncePer: () => 'v1' });
  await sync({ migration });
  const { labels, annotations, ownerReferences } = (await admin.get(ConfigMap, key)).metadata;
  await admin.delete(ConfigMap, key);
  const restore = Cache.external({
    needs: { migration },
    sync: () => admin.create(ConfigMap, { metadata: { ...key, labels, annotations, ownerReferences } }),
  });
  await sync({ migration, restore });
  expect(await names()).toEqual(['migrate']);
});

test('a child that was deleted before it finished is created again', async () => {
  const { pass, key, names } = await setUp();
  await pass('v1');
  await admin.delete(ConfigMap, key);
  expect([(await pass('v1')).state, await names()]).toEqual(['waiting', ['migrate']]);
});

test('a finished child does not count for a new value', async () => {
  const { pass, complete } = await setUp();
  await complete('v1');
  const { state, changes } = await pass('v2');
  expect([state, ...changes.map(({ operation }) => operation)]).toEqual(['waiting', 'deleted', 'created']);
});

test('an earlier value is not run again after a rollback', async () => {
  const { pass, complete } = await setUp();
  await complete('v1');
  await complete('v2');
  expect(await pass('v1')).toMatchObject({ state: 'ready', changes: [{ name: 'app' }] });
});

test.each([
  ['restored under its name', 'main', 'ready'],
  ['copied to another name', 'copy', 'waiting'],
])('an owner that is %s is then %s', async (_how, name, expected) => {
  const { pass, complete, stored, namespace, key } = await setUp();
  await complete('v1');
  const { spec, metadata } = await stored();
  await admin.delete(Cache, metadata);
  for (const child of [key, { namespace, name: 'app' }]) await admin.delete(ConfigMap, child).catch(() => undefined);
  const owner = await admin.create(Cache, { metadata: { namespace, name, annotations: metadata.annotations }, spec });
  expect((await pass('v1', owner)).state).toBe(expected);
});

test('a child stays when its cluster gets another name', async () => {
  const { controllerOf, owner, key } = await setUp();
  const changesIn = async (name: string) => {
    const { engine } = await testEngine({ clusters: { [name]: cluster.kubeConfig } });
    const migration = mapCalled(key.name, { cluster: name, oncePer: () => 'v1' });
    return (await engine.sync(controllerOf({ migration }), owner)).changes.map(({ operation }) => operation);
  };
  expect([await changesIn('edge'), await changesIn('eu')]).toEqual([['created'], []]);
});

test('a child that is done in one cluster is still made in another', async () => {
  const { sync, names } = await cacheWithEngine({}, { clusters: { edge: cluster.kubeConfig } });
  const { changes } = await sync({ migration: mapCalled('migrate', { oncePer: () => 'v1' }) });
  for (const change of changes) await admin.delete(ConfigMap, change);
  await sync({ migration: mapCalled('migrate', { cluster: 'edge', oncePer: () => 'v1' }) });
  expect(await names()).toEqual(['migrate']);
});

test('an external syncer runs once for each item and value, and syncers do not see the record', async () => {
  const { sync } = await cacheWithEngine();
  const [runs, seen]: [string[], unknown[]] = [[], []];
  for (const [version, items] of [
    ['1', ['a']],
    ['1', ['a', 'b']],
    ['2', ['a']],
    ['2', ['a']],
  ] as const) {
    const seed = Cache.external({
      each: () => items,
      oncePer: () => version,
      sync: ({ item }) => void runs.push(item + version),
    });
    await sync({ seed, look: Cache.external({ sync: ({ owner }) => void seen.push(owner.metadata.annotations) }) });
  }
  expect([runs, seen.filter(Boolean)]).toEqual([['a1', 'b1', 'a2'], []]);
});

test('a child that is done still follows a later deletion policy', async () => {
  const { sync, key } = await setUp();
  await sync({ migration: mapCalled('migrate', { oncePer: () => 'v1' }) });
  await sync({ migration: mapCalled('migrate', { oncePer: () => 'v1', deletion: 'keep' }) });
  expect((await admin.get(ConfigMap, key)).metadata.ownerReferences).toBeUndefined();
});

test('an external syncer that is done gets the finalizer for a later clean-up', async () => {
  const { sync, stored } = await cacheWithEngine();
  for (const cleanup of [undefined, () => {}])
    await sync({ seed: Cache.external({ oncePer: () => 'v1', sync() {}, cleanup }) });
  expect((await stored()).metadata.finalizers).toHaveLength(1);
});

test('a child that the owner comes to want again during the work is not pruned', async () => {
  const { sync, edit, namespace } = await cacheWithEngine();
  const child = mapCalled('child', { when: ({ owner }: Json) => owner.spec.replicas > 0 });
  await sync({ child });
  const { uid } = (await admin.get(ConfigMap, { namespace, name: 'child' })).metadata;
  await edit({ replicas: 0 });
  await sync({ child, slow: Cache.external({ oncePer: () => 'v1', sync: () => edit({ replicas: 1 }) }) });
  expect((await admin.get(ConfigMap, { namespace, name: 'child' }))?.metadata.uid).toBe(uid);
});
