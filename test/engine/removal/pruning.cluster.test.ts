import { ClusterRole, ConfigMap, defineController, defineOperator, Namespace } from 'kube-syncer';
import { PersistentVolumeClaim, Secret, Service } from 'kube-syncer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Cache, config } from '../../helpers/cache-operator.js';
import { admin, cluster, newNamespace, type Json } from '../../helpers/cluster.js';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { testEngine } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled } from '../../helpers/passes.js';
import { asServiceAccount } from '../../helpers/rbac.js';
import { customKind } from '../../helpers/workbench.js';
import { serveOnly } from './served-versions.js';

const fanOut = (...names: string[]) =>
  Cache.owns(ConfigMap, { each: () => names, name: ({ item }) => item, mutate() {} });
const service = Cache.owns(Service, { name: () => 'web', mutate: ({ spec }) => void (spec.ports = [{ port: 80 }]) });
const absent = Cache.reads(Secret, { name: () => 'absent' });

describe('pruned', () => {
  test('a renamed child, a false when, a dropped item, a removed syncer and a removed kind', async () => {
    const { engine, sync, names, reasons, stored } = await cacheWithEngine();
    await sync({
      renamed: mapCalled('old'),
      optional: mapCalled('optional'),
      many: fanOut('a', 'b'),
      removed: mapCalled('removed'),
      service,
    });
    await sync({
      renamed: mapCalled('new'),
      optional: mapCalled('optional', { when: () => false }),
      many: fanOut('a'),
    });
    await engine.close();
    expect([await names(), await names(Service)]).toEqual([['a', 'new'], []]);
    expect((await reasons()).filter((reason) => reason.endsWith('Deleted')).sort()).toEqual([
      'ManyDeleted',
      'OptionalDeleted',
      'RemovedDeleted',
      'RenamedDeleted',
      'ServiceDeleted',
    ]);
    expect(
      (await stored()).status.inventory['test-operator.cache'].flatMap(({ name }: Json) => name.split(' ')),
    ).toEqual(['a', 'new']);
  });

  test('a child that the inventory has lost', async () => {
    const { sync, names, owner } = await cacheWithEngine();
    await sync({ a: mapCalled('old') });
    await admin.patchStatus(Cache, owner.metadata, { status: { inventory: null } });
    await sync({ a: mapCalled('new') });
    expect(await names()).toEqual(['new']);
  });

  test('a dropped kind once it is retired; until then the derived RBAC forbids it, which is one warning', async () => {
    const { sync, names, owner, namespace, controllerOf, reasons } = await cacheWithEngine();
    await sync({ config, service });
    const upgrade = async (hooks: Json) => {
      const controller = controllerOf({ config }, hooks);
      const kubeConfig = await asServiceAccount(defineOperator({ name: 'test-operator', controllers: [controller] }), {
        namespaces: [namespace],
      });
      const { engine } = await testEngine({ kubeConfig, namespaces: [namespace] });
      const states = [(await engine.sync(controller, owner)).state, (await engine.sync(controller, owner)).state];
      await engine.close();
      return states;
    };
    expect([await upgrade({}), await names(Service)]).toEqual([['ready', 'ready'], ['web']]);
    expect((await reasons()).filter((reason) => reason === 'PruneSkipped')).toHaveLength(1);
    expect([await upgrade({ retired: [Service] }), await names(Service)]).toEqual([['ready', 'ready'], []]);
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
  test('anything, when a key is renamed', async () => {
    const { sync, names } = await cacheWithEngine();
    await sync({ before: mapCalled('same') });
    await sync({ after: mapCalled('same', { needs: { absent } }) });
    expect((await sync({ after: mapCalled('same') })).changes.map(({ operation }) => operation)).toEqual(['updated']);
    expect(await names()).toEqual(['same']);
  });

  test('the children of a step that failed, waits, is not ready or is paused, or whose dependents wait', async () => {
    const { sync, names } = await cacheWithEngine();
    await sync({ a: mapCalled('old') });
    const renamed = mapCalled('new');
    await expect(sync({ a: renamed, b: mapCalled('b', { mutate: () => expect.fail('oops') }) })).rejects.toThrow(
      'oops',
    );
    await sync({ a: mapCalled('new', { needs: { absent } }) });
    await sync({ a: mapCalled('new', { ready: () => false }) });
    await sync({ a: mapCalled('new', { paused: () => true }) });
    await sync({ a: renamed, user: mapCalled('user', { needs: { renamed, absent } }) });
    expect(await names()).toEqual(['new', 'old']);
    await sync({ a: renamed, unrelated: mapCalled('unrelated', { needs: { absent } }) });
    expect(await names()).toEqual(['new']);
  });

  test('the children of a step whose input the operator may no longer read', async () => {
    const { sync, names, owner, namespace, controllerOf } = await cacheWithEngine();
    const secrets = Cache.lists(Secret, { ifPermitted: true });
    const maps = Cache.owns(ConfigMap, {
      needs: { secrets },
      each: ({ needs }) => needs.secrets ?? [],
      name: ({ item }) => item.metadata.name,
      mutate() {},
    });
    await sync({ maps });
    const lesser = defineOperator({ name: 'test-operator', controllers: [controllerOf({ config })] });
    const { engine } = await testEngine({ kubeConfig: await asServiceAccount(lesser, { namespaces: [namespace] }) });
    expect([(await engine.sync(controllerOf({ maps }), owner)).state, await names()]).toEqual(['ready', ['login']]);
  });

  test('the external resources of a step whose input the operator may no longer read', async () => {
    const { sync, owner, namespace, stored, controllerOf } = await cacheWithEngine();
    const kept: unknown[] = [];
    const secrets = Cache.lists(Secret, { ifPermitted: true });
    const accounts = Cache.external({
      needs: { secrets },
      each: ({ needs }) => (needs.secrets ?? []).map(({ metadata }) => metadata.name),
      sync() {},
      cleanup: ({ keep }) => void kept.push(keep),
    });
    await sync({ accounts });
    const lesser = defineOperator({ name: 'test-operator', controllers: [controllerOf({ config })] });
    const { engine } = await testEngine({ kubeConfig: await asServiceAccount(lesser, { namespaces: [namespace] }) });
    expect([(await engine.sync(controllerOf({ accounts }), owner)).state, kept]).toEqual(['ready', [['login']]]);
    expect((await stored()).metadata.finalizers).toHaveLength(1);
  });

  test('the old child of a syncer that keeps its children from now on', async () => {
    const { sync, names } = await cacheWithEngine();
    await sync({ a: mapCalled('old') });
    await sync({ a: mapCalled('new', { deletion: 'keep' }) });
    expect(await names()).toEqual(['new', 'old']);
  });

  test('a child that its syncer began to keep as it stopped wanting it, when that syncer or the owner goes', async () => {
    const { sync, names, namespace } = await cacheWithEngine();
    await sync({ a: mapCalled('old') });
    await sync({ a: mapCalled('old', { when: () => false, deletion: 'keep' }) });
    // The garbage collector deletes a child that has a reference.
    expect((await admin.get(ConfigMap, { namespace, name: 'old' })).metadata.ownerReferences).toBeUndefined();
    await sync({ b: mapCalled('other') });
    expect(await names()).toEqual(['old', 'other']);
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
    await sync({ space: space(true) });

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

    await serveOnly(Gadget, 'v2');
    expect(await phasesAfterSync(false)).toEqual(['Active', 'Active', 'Active']);
  });

  test('a claim, while any step that could want it has not run', async () => {
    const { sync, namespace } = await cacheWithEngine();
    const claim = (options: Json) =>
      Cache.owns(PersistentVolumeClaim, {
        name: () => 'data',
        mutate: (draft: Json) =>
          void (draft.spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }),
        ...options,
      });
    await sync({ a: claim({}) });
    await sync({ a: claim({ when: () => false }), b: claim({ needs: { absent } }) });
    expect(
      (await admin.get(PersistentVolumeClaim, { namespace, name: 'data' })).metadata.deletionTimestamp,
    ).toBeUndefined();
  });

  test("a kept child, a copy of a child, one that another controller took, or another controller's", async () => {
    const { engine, owner, sync, names, namespace } = await cacheWithEngine();
    await sync({ kept: mapCalled('kept', { deletion: 'keep' }), a: mapCalled('original'), taken: mapCalled('taken') });
    await sync({ theirs: mapCalled('theirs') }, { name: 'other', conditions: false });
    await engine.createOrPatch(ConfigMap, { name: 'by-hand', owner, mutate() {} });
    const { labels, annotations, ownerReferences } = (await admin.get(ConfigMap, { namespace, name: 'original' }))
      .metadata;
    const backup = await admin.create(ConfigMap, {
      metadata: { namespace, name: 'backup', labels, annotations, ownerReferences },
    });
    const newController = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: 'backup',
      uid: backup.metadata.uid,
      controller: true,
    };
    await admin.mergePatch(ConfigMap, { namespace, name: 'taken' }, { metadata: { ownerReferences: [newController] } });

    await sync({ a: mapCalled('original', { when: () => false }) });
    expect(await names()).toEqual(['backup', 'by-hand', 'kept', 'taken', 'theirs']);
    expect((await admin.get(ConfigMap, { namespace, name: 'kept' })).metadata.ownerReferences).toBeUndefined();
  });

  test('a namesake that appears between the read and the delete, or a child that the owner wants again by then', async () => {
    let meanwhile: ((request: Json) => Promise<unknown> | false) | undefined;
    const proxy = await startFaultProxy(cluster, {
      seed: 1,
      rate: 0,
      beforeForward: async (request) => void (await meanwhile?.(request)),
    });
    onTestFinished(() => proxy.close());
    const { sync, names, namespace, edit } = await cacheWithEngine({ replicas: 2 }, { kubeConfig: proxy.kubeConfig });
    const syncers = { a: mapCalled('extra', { when: ({ owner }: Json) => owner.spec.replicas > 1 }) };
    await sync(syncers);
    const { uid } = (await admin.get(ConfigMap, { namespace, name: 'extra' })).metadata;

    await edit({ replicas: 1 });
    meanwhile = ({ path }) => path.endsWith('/configmaps') && edit({ replicas: 2 });
    await sync(syncers);
    expect((await admin.get(ConfigMap, { namespace, name: 'extra' })).metadata.uid).toBe(uid);

    await edit({ replicas: 1 });
    const replace = () =>
      admin
        .delete(ConfigMap, { namespace, name: 'extra' })
        .then(() => admin.create(ConfigMap, { metadata: { namespace, name: 'extra' } }));
    meanwhile = ({ method }) => method === 'DELETE' && replace();
    await sync(syncers);
    expect(await names()).toEqual(['extra']);
  });
});

describe('deletes', () => {
  test('does not take a denied input for an absent one', async () => {
    const { names, owner, namespace, controllerOf } = await cacheWithEngine();
    await admin.create(ConfigMap, { metadata: { namespace, name: 'derived' } });
    const login = Cache.reads(Secret, { name: () => 'login', required: false, ifPermitted: true });
    const stale = Cache.deletes(ConfigMap, {
      needs: { login },
      when: ({ needs }) => !needs.login,
      name: () => 'derived',
      isOurs: () => true,
    });
    const lesser = defineOperator({ name: 'test-operator', controllers: [controllerOf({ config })] });
    const { engine } = await testEngine({ kubeConfig: await asServiceAccount(lesser, { namespaces: [namespace] }) });
    expect([(await engine.sync(controllerOf({ stale }), owner)).state, await names()]).toEqual(['ready', ['derived']]);
  });

  test("removes what is the owner's, and needs to be told about anything else", async () => {
    const { sync, names, namespace, owner } = await cacheWithEngine();
    const ownerReferences = [{ apiVersion: owner.apiVersion, kind: 'Cache', name: 'main', uid: owner.metadata.uid }];
    await admin.create(ConfigMap, { metadata: { namespace, name: 'owned', ownerReferences } });
    await admin.create(ConfigMap, { metadata: { namespace, name: 'legacy', labels: { of: 'main' } } });
    await admin.create(ConfigMap, { metadata: { namespace, name: 'foreign' } });
    const removal = (names: string[], options = {}) =>
      Cache.deletes(ConfigMap, { each: () => names, name: ({ item }) => item, ...options });

    await expect(sync({ old: removal(['missing', 'owned', 'foreign']) })).rejects.toThrow(
      'has no reference to this owner',
    );
    await sync({ old: removal(['legacy', 'foreign'], { isOurs: (map: Json) => map.metadata.labels?.of === 'main' }) });
    expect(await names()).toEqual(['foreign']);
  });
});

describe('a finalizer', () => {
  test("cleans up across namespaces and scopes, and leaves others' finalizers alone", async () => {
    const { sync, owner, stored, names, namespace } = await cacheWithEngine();
    const elsewhere = await newNamespace();
    await admin.mergePatch(Cache, owner.metadata, { metadata: { finalizers: ['example.com/theirs'] } });
    const syncers = {
      far: mapCalled('far', { namespace: () => elsewhere }),
      kept: mapCalled('kept', { namespace: () => elsewhere, deletion: 'keep' }),
      role: Cache.owns(ClusterRole, { name: () => namespace, mutate() {} }),
    };
    await sync(syncers);
    expect((await stored()).metadata.finalizers).toEqual(['example.com/theirs', 'kube-syncer.dev/test-operator.cache']);
    expect((await admin.get(ClusterRole, { name: namespace })).metadata.ownerReferences).toBeUndefined();

    await admin.delete(Cache, owner.metadata);
    expect((await sync({ ...syncers, late: mapCalled('late') })).state).toBe('deleted');
    expect([
      await names(ConfigMap, elsewhere),
      await names(),
      await admin.get(ClusterRole, { name: namespace }),
    ]).toEqual([['kept'], [], undefined]);
    expect((await stored()).metadata.finalizers).toEqual(['example.com/theirs']);
  });

  test('goes once nothing needs it, also when the syncer went with its namespace option', async () => {
    const { sync, stored, names } = await cacheWithEngine();
    const elsewhere = await newNamespace();
    await sync({ a: mapCalled('moved', { namespace: () => elsewhere }) });
    await sync({ a: mapCalled('moved') });
    expect([await names(ConfigMap, elsewhere), await names(), (await stored()).metadata.finalizers]).toEqual([
      [],
      ['moved'],
      undefined,
    ]);
  });

  test('is there before an external effect, and holds the owner until its clean-up succeeds', async () => {
    const { sync, owner, stored, reasons, engine } = await cacheWithEngine();
    const [records, calls] = [new Set<string>(), [] as string[]];
    let isDown = false;
    const dns = (hosts: string[]) =>
      Cache.external({
        when: () => hosts.length > 0,
        each: () => hosts,
        async sync({ item, changed }) {
          expect((await stored()).metadata.finalizers).toHaveLength(1);
          if (!records.has(item)) changed(`Added ${item}`);
          records.add(item);
        },
        cleanup({ keep }) {
          if (isDown) throw new Error('DNS is down');
          calls.push(keep.join());
          for (const host of records) if (!keep.includes(host)) records.delete(host);
        },
      });
    for (const hosts of [['a', 'b'], ['a', 'b'], ['a'], [], []]) await sync({ dns: dns(hosts) });
    expect([calls, records.size, (await stored()).metadata.finalizers]).toEqual([['a,b', 'a', ''], 0, undefined]);

    await sync({ dns: dns(['c']) });
    await admin.delete(Cache, owner.metadata);
    isDown = true;
    await expect(sync({ dns: dns(['c']) })).rejects.toMatchObject({ syncer: 'dns', phase: 'external' });
    isDown = false;
    await sync({ dns: dns(['c']) }, { finalize: () => void calls.push('finalize') });
    await engine.close();
    expect([calls.slice(-2), records.size, await stored()]).toEqual([['finalize', ''], 0, undefined]);
    expect(await reasons()).toEqual(['DnsSynced', 'DnsSynced', 'DnsSynced', 'DnsSyncFailed']);
  });
});
