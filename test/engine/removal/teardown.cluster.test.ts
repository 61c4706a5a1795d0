import { ConfigMap, defineController, merge, Namespace, PersistentVolumeClaim, Secret } from 'kube-syncer';
import { describe, expect, test } from 'vitest';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, eventually, newNamespace, type Json } from '../../helpers/cluster.js';
import { testManager } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled, newCache } from '../../helpers/passes.js';
import { claimSpec, operatorOf } from '../../helpers/workbench.js';

test('an ordered teardown removes each child and effect after its dependents are gone', async () => {
  const { sync, owner, namespace, names, stored, condition } = await cacheWithEngine();
  const namesAtCleanUp: string[][] = [];
  const base = mapCalled('base');
  const effect = Cache.external({
    needs: { base },
    sync() {},
    cleanup: async () => void namesAtCleanUp.push(await names()),
  });
  const syncers = { top: mapCalled('top', { needs: { effect } }), apart: mapCalled('apart') };
  const pass = () => sync(syncers, { teardown: 'ordered' });
  const holdTop = (finalizers: Json) =>
    admin.mergePatch(ConfigMap, { namespace, name: 'top' }, { metadata: { finalizers } });
  await pass();
  await holdTop(['example.com/slow']);
  await admin.delete(Cache, owner.metadata);
  expect([(await pass()).state, await names(), namesAtCleanUp]).toEqual(['waiting', ['base', 'top'], []]);
  expect((await condition('Ready')).message).toContain('top is being deleted');

  await holdTop(null);
  expect([(await pass()).state, await names(), namesAtCleanUp, await stored()]).toEqual([
    'deleted',
    [],
    [['base']],
    undefined,
  ]);
});

test('an ordered teardown does not wait for a claim before it deletes what the claim needs', async () => {
  const { sync, owner, namespace, names } = await cacheWithEngine();
  const mutate = (draft: Json) => void (draft.spec = claimSpec('1Gi'));
  const claim = Cache.owns(PersistentVolumeClaim, { needs: { user: mapCalled('user') }, name: () => 'data', mutate });
  await sync({ claim }, { teardown: 'ordered' });
  await admin.mergePatch(
    PersistentVolumeClaim,
    { namespace, name: 'data' },
    { metadata: { finalizers: ['example.com/in-use'] } },
  );
  await admin.delete(Cache, owner.metadata);
  expect([(await sync({ claim }, { teardown: 'ordered' })).state, await names()]).toEqual(['waiting', []]);
});

test('an ordered teardown leaves what a custom resource owns to its finalizer', async () => {
  const { sync, owner, namespace } = await cacheWithEngine();
  const inner = Cache.owns(Cache, { name: () => 'inner', mutate: (cache) => void (cache.spec.secretName = 'login') });
  const [key, finalizers] = [{ namespace, name: 'inner' }, ['example.com/last-backup']];
  await sync({ inner }, { teardown: 'ordered' });
  await admin.mergePatch(Cache, key, { metadata: { finalizers } });
  await admin.delete(Cache, owner.metadata);
  expect((await sync({ inner }, { teardown: 'ordered' })).state).toBe('waiting');
  expect((await admin.get(Cache, key)).metadata.finalizers).toEqual(finalizers);
});

/** Starts an ordered teardown of what `before` has made, with a ConfigMap `app` that is slow to go. */
async function tearDownWithSlowApp(before: Json, after: Json, where?: string) {
  const cache = await cacheWithEngine();
  const app = { namespace: where ?? cache.namespace, name: 'app' };
  const pass = () => cache.sync(after, { teardown: 'ordered' });
  await cache.sync(before, { teardown: 'ordered' });
  await admin.mergePatch(ConfigMap, app, { metadata: { finalizers: ['example.com/slow'] } });
  await admin.delete(Cache, cache.owner.metadata);
  const deletedBy = async () => (await pass()).changes.map(({ name }) => name);
  const first = await deletedBy();
  await admin.mergePatch(ConfigMap, app, { metadata: { finalizers: null } });
  return [first, await deletedBy()];
}

describe('an ordered teardown by a later version keeps the order', () => {
  const db = mapCalled('db');
  const app = mapCalled('app', { needs: { db } });
  const namedByNeed = mapCalled('app', { needs: { db }, name: ({ needs }: Json) => needs.db && 'app' });
  test.each([
    ['of a renamed syncer', { db, web: app }],
    ['of a renamed syncer whose name uses a need', { db, web: namedByNeed }],
    ['of syncers that have swapped keys', { app: db, db: app }],
    ['by leaving the child of a removed syncer for last', { app: mapCalled('app') }],
  ])('%s', async (_what, after) => {
    expect(await tearDownWithSlowApp({ db, app }, after)).toEqual([['app'], ['db']]);
  });
});

test.each(['first', 'last'])(
  'an ordered teardown does not delete a child with its Namespace, which is declared %s',
  async (place) => {
    const far = await newNamespace();
    const space = Cache.owns(Namespace, {
      needs: { base: mapCalled('base') },
      name: () => far,
      adopt: true,
      mutate() {},
    });
    const app = mapCalled('app', { namespace: () => far, needs: { db: mapCalled('db', { namespace: () => far }) } });
    const syncers = place === 'first' ? { space, app } : { app, space };
    expect(await tearDownWithSlowApp(syncers, syncers, far)).toEqual([['app'], ['db', far]]);
  },
);

test('an ordered teardown keeps the Namespace of a custom resource until its finalizer has finished', async () => {
  const { sync, owner } = await cacheWithEngine();
  const far = await newNamespace();
  const metadata = { namespace: far, name: 'inner', finalizers: ['example.com/last-backup'] };
  const objects: Json[] = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: far } },
    { apiVersion: Cache.apiVersion, kind: Cache.kind, metadata, spec: { secretName: 'login' } },
  ];
  const app = Cache.applies({ kinds: [Namespace, Cache], namespace: () => far, adopt: true, objects: () => objects });
  const deletedBy = async () => (await sync({ app }, { teardown: 'ordered' })).changes.map(({ name }) => name);
  await deletedBy();
  await admin.delete(Cache, owner.metadata);
  expect([await deletedBy(), await deletedBy()]).toEqual([['inner'], []]);
  await admin.mergePatch(Cache, metadata, { metadata: { finalizers: null } });
  expect(await deletedBy()).toEqual([far]);
});

test('an ordered teardown keeps the Namespace of a pruned custom resource that is still finalizing', async () => {
  const { sync, owner } = await cacheWithEngine();
  const far = await newNamespace();
  const metadata = { finalizers: ['example.com/last-backup'] };
  const needs = { base: mapCalled('base') };
  const home = Cache.owns(Namespace, { needs, name: () => far, adopt: true, mutate() {} });
  const inner = Cache.owns(Cache, {
    name: () => 'inner',
    namespace: () => far,
    mutate: (cache: Json) => merge(cache, { metadata, spec: { secretName: 'login' } }),
  });
  const changedBy = async (syncers: Json) =>
    (await sync(syncers, { teardown: 'ordered', retired: syncers.inner ? [] : [Cache] })).changes.map(
      ({ name }) => name,
    );
  await changedBy({ home, inner });
  expect(await changedBy({ home })).toEqual(['inner']);
  await admin.delete(Cache, owner.metadata);
  expect(await changedBy({ home })).toEqual([]);
  await admin.mergePatch(Cache, { namespace: far, name: 'inner' }, { metadata: { finalizers: null } });
  expect(await changedBy({ home })).toEqual([far]);
});

describe('retiredFinalizers', () => {
  const retiredFinalizers = ['old.example.com/cleanup'];
  const held = { metadata: { finalizers: [...retiredFinalizers, 'example.com/theirs'] } };

  test('go from a living owner, and leave other finalizers', async () => {
    const { sync, owner, stored } = await cacheWithEngine();
    await admin.mergePatch(Cache, owner.metadata, held);
    await sync({}, { retiredFinalizers });
    expect((await stored()).metadata.finalizers).toEqual(['example.com/theirs']);
  });

  test('give way to ours while a syncer with a clean-up still waits', async () => {
    const { sync, owner, stored } = await cacheWithEngine();
    await admin.mergePatch(Cache, owner.metadata, held);
    const absent = Cache.reads(Secret, { name: () => 'absent' });
    await sync({ dns: Cache.external({ needs: { absent }, sync() {}, cleanup() {} }) }, { retiredFinalizers });
    expect((await stored()).metadata.finalizers).toEqual(['example.com/theirs', 'kube-syncer.dev/test-operator.cache']);
  });

  test('stay on a deleted owner that the filter leaves to the old operator', async () => {
    const { sync, owner, stored } = await cacheWithEngine();
    await admin.mergePatch(Cache, owner.metadata, held);
    await admin.delete(Cache, owner.metadata);
    await sync({}, { retiredFinalizers, filter: () => false, finalize: () => expect.fail('must not run') });
    expect((await stored()).metadata.finalizers).toEqual(held.metadata.finalizers);
  });

  test.each([
    ['syncers', { syncers: {} }],
    ['reconcile', { reconcile() {} }],
  ])('go from an owner that is already being deleted, after finalize, with %s', async (_type, work) => {
    const { owner, stored, namespace } = await newCache();
    await admin.mergePatch(Cache, owner.metadata, held);
    await admin.delete(Cache, owner.metadata);
    let cleanUps = 0;
    const controller = defineController(Cache, { ...work, retiredFinalizers, finalize: () => void cleanUps++ } as Json);
    await testManager(operatorOf(controller), { namespaces: [namespace] });
    await eventually(async () => expect((await stored()).metadata.finalizers).toEqual(['example.com/theirs']));
    expect(cleanUps).toBe(1);
  });
});

test('finalize has the operations that the controller declares', async () => {
  const { sync, owner, names, namespace } = await cacheWithEngine();
  const finalize = async (operations: Json) =>
    void (await operations.delete(Secret, await operations.get(Secret, { namespace, name: 'login' })));
  await sync({}, { finalize });
  await admin.delete(Cache, owner.metadata);
  await expect(sync({}, { finalize })).rejects.toThrow('must list Secret under uses.reads');
  await sync({}, { finalize, uses: { reads: [Secret], deletes: [Secret] } });
  expect(await names(Secret)).toEqual([]);
});

test('a pass cleans up after an owner that vanishes with the finalizer that the pass has just added', async () => {
  const { sync, owner, names } = await cacheWithEngine();
  const far = await newNamespace();
  const vanish = Cache.external({
    async sync() {
      await admin.mergePatch(Cache, owner.metadata, { metadata: { finalizers: null } });
      await admin.delete(Cache, owner.metadata);
    },
  });
  const { state } = await sync({ far: mapCalled('far', { namespace: () => far }), vanish });
  expect([state, await names(ConfigMap, far)]).toEqual(['deleted', []]);
});
