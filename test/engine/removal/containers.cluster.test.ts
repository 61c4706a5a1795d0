import { ClusterRole, ConfigMap, CustomResourceDefinition, defineController, defineOperator } from 'kube-syncer';
import { merge, Namespace, Secret } from 'kube-syncer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, cluster, eventually, newNamespace, writes, type Json } from '../../helpers/cluster.js';
import { testEngine, testManager } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled } from '../../helpers/passes.js';
import { asServiceAccount } from '../../helpers/rbac.js';
import { customKind, operatorOf, uniqueName } from '../../helpers/workbench.js';
import { serveOnly } from './served-versions.js';

const absent = Cache.reads(Secret, { name: () => 'absent' });

/** A cluster-scoped owner without an inventory, which owns a Namespace of its own name. */
async function tenant() {
  const name = uniqueName('tenant');
  const owner = await admin.create(ClusterRole, { metadata: { name, labels: { tenant: name } } });
  const tools = await testEngine();
  const common = { name: () => name, mutate() {} };
  const controllerOf = (syncers: Json, options: Json = {}): Json =>
    defineController(ClusterRole, { syncers, selector: { tenant: name }, ...options });
  return {
    ...tools,
    name,
    owner,
    controllerOf,
    space: (options: Json = {}): Json => ClusterRole.owns(Namespace, { ...common, ...options }),
    records: (options: Json = {}, kind: Json = ConfigMap): Json =>
      ClusterRole.owns(kind, { ...common, namespace: () => name, deletion: 'keep', ...options }),
    sync: (syncers: Json, options?: Json) => tools.engine.sync(controllerOf(syncers, options), owner),
    phase: async () => (await admin.get(Namespace, { name })).status.phase,
    references: async () => (await admin.get(Namespace, { name })).metadata.ownerReferences?.length ?? 0,
  };
}

const unwanted = { when: () => false };

/** Leaves a Namespace as release 0.1 did, so that only a search can tell of the kept children in it. */
const dropRecord = (name: string) =>
  admin.mergePatch(Namespace, { name }, { metadata: { annotations: { 'kube-syncer.dev/holds-kept': null } } });

describe('the owner reference of a Namespace, by which the garbage collector would delete it', () => {
  test('is removed while it holds a kept child, and comes back when that is no longer kept', async () => {
    const { sync, space, records, references } = await tenant();
    await sync({ space: space(), records: records() });
    expect(await references()).toBe(0);
    await sync({ space: space(), records: records({ deletion: 'delete' }) });
    expect(await references()).toBe(1);
  });

  test('is removed although the pass fails', async () => {
    const { sync, space, records, references } = await tenant();
    const failing = records({ ready: () => expect.fail('oops') });
    await expect(sync({ space: space(), records: failing })).rejects.toThrow('oops');
    expect(await references()).toBe(0);
  });

  test('is removed although the search for unwanted children fails', async () => {
    const { owner, space, records, controllerOf, references } = await tenant();
    const { engine } = await testEngine({ clusters: { far: await cluster.user(uniqueName('far')) } });
    const notInstalled = records({ ...unwanted, cluster: 'far' }, customKind({}).kind);
    const controller = controllerOf({ space: space(), records: records(), notInstalled });
    await expect(engine.sync(controller, owner)).rejects.toThrow('gadgets');
    expect(await references()).toBe(0);
  });

  test('is removed again after a rollback to 0.1 has put it back, although its syncer writes nothing', async () => {
    const { name, sync, space, records, references } = await tenant();
    await sync({ space: space() });
    const { ownerReferences } = (await admin.get(Namespace, { name })).metadata;
    await sync({ space: space(), records: records() });
    await admin.mergePatch(Namespace, { name }, { metadata: { ownerReferences } });
    await sync({ space: space(unwanted), records: records() });
    expect(await references()).toBe(0);
  });

  test('is removed for a child that its syncer began to keep as it stopped wanting it', async () => {
    const { sync, space, records, references } = await tenant();
    await sync({ space: space(), records: records({ deletion: 'delete' }) });
    await sync({ space: space(), records: records(unwanted) });
    expect(await references()).toBe(0);
  });

  test('is removed in the pass that adopts it', async () => {
    const { name, sync, space, records, references } = await tenant();
    await admin.create(Namespace, { metadata: { name } });
    await sync({ records: records(), space: space({ adopt: true }) });
    expect(await references()).toBe(0);
  });

  test('is removed when Namespaces are retired just as a child is kept, once the RBAC allows that', async () => {
    const { owner, sync, space, records, references, controllerOf } = await tenant();
    await sync({ space: space(), records: records({ deletion: 'delete' }) });
    const controller = controllerOf({ records: records() }, { retired: [Namespace] });
    const referencesWithRbacOf = async (granted: Json) => {
      const { engine } = await testEngine({ kubeConfig: await asServiceAccount(operatorOf(granted)) });
      await engine.sync(controller, owner);
      return references();
    };
    await sync({ records: records() });
    expect(await referencesWithRbacOf(controllerOf({ records: records() }))).toBe(1);
    expect(await referencesWithRbacOf(controller)).toBe(0);
  });

  test('stays if the kept child was refused', async () => {
    const { sync, space, records, references } = await tenant();
    const invalid = records({ mutate: (map: Json) => void (map.data['no spaces'] = '') });
    await expect(sync({ space: space(), records: invalid })).rejects.toThrow('no spaces');
    expect(await references()).toBe(1);
  });
});

test('a CRD loses its owner reference while it has a kept object', async () => {
  const { name, sync, space, records } = await tenant();
  const Gadget = await customKind({}).install();
  const key = { name: `${Gadget.plural}.${Gadget.apiVersion.split('/')[0]}` };
  const crd = ClusterRole.owns(CustomResourceDefinition, { name: () => key.name, adopt: true, mutate() {} });
  await sync({ space: space(), crd, gadget: records({}, Gadget) });
  const { labels, ownerReferences } = (await admin.get(CustomResourceDefinition, key)).metadata;
  expect([labels['kube-syncer.dev/owner-uid'], ownerReferences]).toEqual([
    (await admin.get(ClusterRole, { name })).metadata.uid,
    undefined,
  ]);
});

test("someone else's Namespace is not written to for a kept child in it", async () => {
  const { name, sync, space, records } = await tenant();
  const theirs = await admin.create(Namespace, { metadata: { name } });
  await sync({ space: space({ name: () => `${name}-own` }), records: records() });
  expect(await admin.get(Namespace, { name })).toEqual(theirs);
});

test('an owner whose Namespace holds a kept child of a dropped kind costs no request once it is settled', async () => {
  const { name, owner, sync, space, records, controllerOf } = await tenant();
  const login = records({ mutate: (secret: Json) => merge(secret, { type: 'Opaque' }) }, Secret);
  await sync({ space: space(), records: records(), login });

  let passes = 0;
  const counting = space({ when: () => ++passes > 0 });
  const { manager, newRequests } = await testManager(operatorOf(controllerOf({ space: counting, login })));
  await manager.idle();
  expect(writes(await newRequests())).toEqual([]);
  const before = passes;
  await admin.mergePatch(ClusterRole, owner.metadata, { metadata: { annotations: { touched: name } } });
  await eventually(() => expect(passes).toBeGreaterThan(before));
  await manager.idle();
  expect((await newRequests()).filter(({ verb }) => verb !== 'watch')).toEqual([]);
});

describe('pruned', () => {
  test('a Namespace once its kept child has been deleted, as the plan says', async () => {
    const { name, owner, engine, sync, space, records, controllerOf, phase } = await tenant();
    await sync({ space: space(), records: records() });
    const syncers = { space: space(unwanted), records: records(unwanted) };
    await sync(syncers);
    expect(await phase()).toBe('Active');

    await admin.delete(ConfigMap, { namespace: name, name });
    const { changes } = await engine.plan(controllerOf(syncers), owner);
    expect(changes.filter(({ action }) => action === 'delete')).toMatchObject([{ kind: 'Namespace', name }]);
    await sync(syncers);
    expect(await phase()).toBe('Terminating');
  });

  test('a Namespace whose kept child is gone, only once the dropped kind is retired and so can be checked', async () => {
    const { name, sync, space, records, phase } = await tenant();
    await sync({ space: space(), records: records() });
    await admin.delete(ConfigMap, { namespace: name, name });
    await sync({ space: space(unwanted) });
    expect(await phase()).toBe('Active');
    await sync({ space: space(unwanted) }, { retired: [ConfigMap] });
    expect(await phase()).toBe('Terminating');
  });

  test("a deleted owner's Namespace, although its namesake in a dropped cluster had a child", async () => {
    const { sync, owner, namespace, controllerOf } = await cacheWithEngine(
      {},
      { clusters: { far: cluster.kubeConfig } },
    );
    const name = `${namespace}-data`;
    const space = Cache.owns(Namespace, { name: () => name, mutate() {} });
    await sync({ space, copy: mapCalled('copy', { namespace: () => name, cluster: 'far' }) });

    const { engine } = await testEngine();
    await admin.delete(Cache, owner.metadata);
    await engine.sync(controllerOf({ space }), owner);
    expect((await admin.get(Namespace, { name }))?.status.phase).not.toBe('Active');
  });
});

describe('not pruned', () => {
  test('a Namespace with a kept child to which no declaration and no inventory leads', async () => {
    const { sync, space, records, phase } = await tenant();
    await sync({ space: space(), records: records() });
    await sync({ space: space(unwanted) });
    expect(await phase()).toBe('Active');
  });

  test("a Namespace with a kept child, when it is no longer among the operator's namespaces", async () => {
    const { owner, sync, space, records, controllerOf, phase } = await tenant();
    await sync({ space: space(), records: records() });
    const { engine } = await testEngine({ namespaces: ['default'] });
    await engine.sync(controllerOf({ space: space(unwanted), records: records(unwanted) }), owner);
    expect(await phase()).toBe('Active');
  });

  test("a CRD with a kept object in a namespace that is no longer among the operator's", async () => {
    const { owner, sync, space, records, controllerOf } = await tenant();
    const Gadget = await customKind({}).install();
    const key = { name: `${Gadget.plural}.${Gadget.apiVersion.split('/')[0]}` };
    const crd = (options: Json = {}) =>
      ClusterRole.owns(CustomResourceDefinition, { name: () => key.name, adopt: true, mutate() {}, ...options });
    await sync({ space: space(), crd: crd(), gadget: records({}, Gadget) });
    const { engine } = await testEngine({ namespaces: ['default'] });
    await engine.sync(controllerOf({ crd: crd(unwanted), gadget: records(unwanted, Gadget) }), owner);
    expect((await admin.get(CustomResourceDefinition, key))?.metadata).not.toHaveProperty('deletionTimestamp');
  });

  test.each([
    ['may still list', true, false, []],
    ['may no longer list', false, false, []],
    ['may no longer list, when the owner is deleted', false, true, []],
    ['has retired, before its RBAC allows that', false, false, [ConfigMap]],
  ])('a Namespace with a kept child of a dropped kind that the operator %s', async (_, mayList, isDeleted, retired) => {
    const { engine, sync, owner, namespace, controllerOf } = await cacheWithEngine();
    const name = `${namespace}-data`;
    const space = (isWanted: boolean) => Cache.owns(Namespace, { name: () => name, when: () => isWanted, mutate() {} });
    await sync({ space: space(true), records: mapCalled('records', { namespace: () => name, deletion: 'keep' }) });
    await dropRecord(name);

    const syncers = { space: space(isDeleted) };
    const controller = controllerOf(syncers, { retired });
    const operator = defineOperator({ name: 'test-operator', controllers: [controllerOf(syncers)] });
    const later = mayList ? engine : (await testEngine({ kubeConfig: await asServiceAccount(operator) })).engine;
    if (isDeleted) await admin.delete(Cache, owner.metadata);
    await later.sync(controller, owner);
    await later.sync(controller, owner);
    expect((await admin.get(Namespace, { name }))?.status.phase).toBe('Active');
  });

  test('a Namespace with a kept child, when it is retired only after a version that could not reach it', async () => {
    const { sync, owner, namespace, controllerOf } = await cacheWithEngine();
    const name = `${namespace}-data`;
    const space = Cache.owns(Namespace, { name: () => name, mutate() {} });
    const settings = mapCalled('settings');
    await sync({ settings, space, records: mapCalled('records', { namespace: () => name, deletion: 'keep' }) });
    await dropRecord(name);

    const operator = defineOperator({ name: 'test-operator', controllers: [controllerOf({ settings })] });
    const { engine } = await testEngine({ kubeConfig: await asServiceAccount(operator) });
    await engine.sync(controllerOf({ settings }), owner);
    await sync({ settings }, { retired: [Namespace] });
    expect((await admin.get(Namespace, { name }))?.status.phase).toBe('Active');
  });

  test.each([
    ['is retired and denied', 'forbidden', false],
    ['gets no answer', 'unreachable', false],
    ['gets no answer, when the owner is deleted', 'unreachable', true],
  ] as const)("a built-in owner's Namespace with a kept child whose kind %s", async (_, obstacle, isDeleted) => {
    let isHidden = false;
    const proxy = await startFaultProxy(cluster, {
      seed: 1,
      rate: 0,
      obstacle: ({ path }) => (isHidden && path.endsWith('/secrets') ? obstacle : undefined),
    });
    onTestFinished(() => proxy.close());
    const { engine } = await testEngine({ clusters: { far: proxy.kubeConfig } });
    const owner = await admin.create(ConfigMap, { metadata: { namespace: await newNamespace(), name: 'owner' } });
    const name = `${owner.metadata.namespace}-data`;
    const syncersIf = (isWanted: boolean) => {
      const common = { cluster: 'far', name: () => name, when: () => isWanted, mutate() {} };
      const login = ConfigMap.owns(Secret, { ...common, namespace: () => name, deletion: 'keep' });
      return { space: ConfigMap.owns(Namespace, common), login };
    };
    await engine.sync(defineController(ConfigMap, { syncers: syncersIf(true) }), owner);
    await dropRecord(name);

    isHidden = true;
    if (isDeleted) await admin.delete(ConfigMap, owner.metadata);
    const syncers = syncersIf(isDeleted);
    const retiring = { syncers: { space: syncers.space }, retired: [{ kind: Secret, cluster: 'far' }] };
    const later = defineController(ConfigMap, obstacle === 'forbidden' ? retiring : { syncers });
    await engine.sync(later, owner).catch((error) => expect(isDeleted && error.retryable).toBe(true));
    expect((await admin.get(Namespace, { name }))?.status.phase).toBe('Active');
  });

  const far = { cluster: 'far', adopt: true };
  test.each<[string, Json]>([
    ['of a dropped kind', {}],
    ['in another cluster', { place: far, retired: [{ kind: ConfigMap, cluster: 'far' }] }],
    ['when both kinds are dropped', { isDropped: true }],
    ['when its syncer in another cluster has to wait at first', { place: far, waits: true }],
    ['to which someone has added an owner reference', { isShared: true }],
  ])('a Namespace with a kept child %s, after a restore gave the owner a new uid', async (_, options) => {
    const { place = {}, retired = [], isDropped, waits, isShared } = options;
    const clusters = { far: cluster.kubeConfig };
    const { engine, sync, owner, stored, namespace, controllerOf } = await cacheWithEngine({}, { clusters });
    const name = `${namespace}-data`;
    const space = (isWanted: boolean, needs = {}) =>
      Cache.owns(Namespace, { ...place, needs, name: () => name, when: () => isWanted, mutate() {} });
    const records = mapCalled('records', { ...place, namespace: () => name, deletion: 'keep' });
    await sync({ space: space(true), records });
    await sync({ space: space(true) }, { retired });
    if (isShared) {
      const { metadata } = await admin.create(Secret, { metadata: { namespace: name, name: 'user' } });
      const ownerReferences = [{ apiVersion: 'v1', kind: 'Secret', name: 'user', uid: metadata.uid }];
      await admin.mergePatch(ConfigMap, { namespace: name, name: 'records' }, { metadata: { ownerReferences } });
    }

    const { spec, status } = await stored();
    await admin.mergePatch(Cache, owner.metadata, { metadata: { finalizers: null } });
    await admin.delete(Cache, owner.metadata);
    const restored = await admin.create(Cache, { metadata: { namespace, name: owner.metadata.name }, spec });
    await admin.patchStatus(Cache, restored.metadata, { status });
    if (waits) await engine.sync(controllerOf({ absent, space: space(true, { absent }) }), restored);
    await engine.sync(controllerOf({ space: space(true) }, { retired }), restored);
    await engine.sync(controllerOf(isDropped ? {} : { space: space(false) }, { retired }), restored);
    expect((await admin.get(Namespace, { name }))?.status.phase).toBe('Active');
  });

  test('a Namespace with a kept child whose version is no longer served', async () => {
    const Gadget = await customKind({}).install();
    const { engine, owner: cache, namespace } = await cacheWithEngine();
    const map = await admin.create(ConfigMap, { metadata: { namespace, name: 'owner' } });
    const otherCache = await admin.create(Cache, { metadata: { namespace, name: 'other' }, spec: cache.spec });
    const cases: [string, Json, Json][] = [
      ['declared', Cache, cache],
      ['dropped', Cache, otherCache],
      ['no-inventory', ConfigMap, map],
    ];
    const phasesAfterSync = (isWanted: boolean) =>
      Promise.all(
        cases.map(async ([label, Owner, owner]) => {
          const name = `${namespace}-${label}`;
          const common = { name: () => name, when: () => isWanted, mutate() {} };
          const space = Owner.owns(Namespace, common);
          const gadget = Owner.owns(Gadget, { ...common, needs: { space }, namespace: () => name, deletion: 'keep' });
          const syncers = label === 'dropped' && !isWanted ? { space } : { space, gadget };
          await engine.sync(defineController(Owner, { syncers }), owner);
          await engine.sync(defineController(Owner, { syncers }), owner);
          return (await admin.get(Namespace, { name }))?.status.phase;
        }),
      );
    await phasesAfterSync(true);
    for (const [label] of cases) await dropRecord(`${namespace}-${label}`);

    await serveOnly(Gadget, 'v2');
    expect(await phasesAfterSync(false)).toEqual(['Active', 'Active', 'Active']);
  });
});
