import { ClusterRole, ConfigMap, defineController, defineConversion, defineKind, defineOperator } from 'kube-syncer';
import { DaemonSet, merge, PersistentVolumeClaim, Secret, Service } from 'kube-syncer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withPeers } from '../../../src/dsl/peers.js';
import { readyStatus } from '../../../src/testing/ready-status.js';
import { Cache, config } from '../../helpers/cache-operator.js';
import { admin, cluster, newNamespace, type Json } from '../../helpers/cluster.js';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { testEngine, testManager } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled } from '../../helpers/passes.js';
import { asServiceAccount } from '../../helpers/rbac.js';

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

  test('a child whose syncer gets a new key as it begins to keep it, while it waits or the owner goes', async () => {
    const { sync, names, namespace, owner } = await cacheWithEngine();
    const far = await newNamespace();
    const away = { namespace: () => far };
    await sync({ a: mapCalled('near'), b: mapCalled('far', away) });
    const near = mapCalled('near', { deletion: 'keep', needs: { absent } });
    await sync({ absent, near, b: mapCalled('far', away) });
    expect((await admin.get(ConfigMap, { namespace, name: 'near' })).metadata.ownerReferences).toBeUndefined();
    await admin.delete(Cache, owner.metadata);
    await sync({ absent, near, far: mapCalled('far', { ...away, deletion: 'keep' }) });
    expect(await names(ConfigMap, far)).toEqual(['far']);
  });

  test('the children of syncers that move to another controller, unless that does not select the owner', async () => {
    const { sync, names, namespace, controllerOf } = await cacheWithEngine();
    const login = Cache.reads(Secret, { name: () => 'login' });
    const needy = mapCalled('', { needs: { login }, name: ({ needs }: Json) => needs.login.metadata.name });
    await sync({ a: mapCalled('moved'), b: mapCalled('dropped'), c: mapCalled('unselected'), login, needy });
    const renamed = mapCalled('', { needs: { absent }, name: ({ owner }: Json) => owner.spec.secretName });
    const defaults = ({ spec }: Json) => void (spec.secretName = 'moved');
    const selector = { tier: 'gold' };
    const controllers = [
      controllerOf({}),
      // The heir waits, so that it cannot take the children over before the old controller prunes.
      controllerOf({ absent, renamed, login, needy }, { name: 'heir', conditions: false, defaults }),
      controllerOf({ c: mapCalled('unselected') }, { name: 'gold', conditions: false, selector }),
    ];
    const operator = defineOperator({ name: 'test-operator', controllers });
    expect(operator.controllers[0]).toBe(controllers[0]);
    const { manager } = await testManager(operator, { namespaces: [namespace] });
    await manager.idle();
    expect(await names()).toEqual(['login', 'moved']);
  });

  test('a moved child that the other controller wants only of the migrated or converted owner', async () => {
    const { engine, sync, names, owner, controllerOf } = await cacheWithEngine({ memory: 'persistent' });
    await sync({ a: mapCalled('migrated'), b: mapCalled('converted'), c: mapCalled('dropped') });
    const migrate = ({ spec }: Json) => void (spec.memory = spec.memory.replace('persistent', 'disk'));
    const a = mapCalled('migrated', { when: ({ owner }: Json) => owner.spec.memory === 'disk' });
    const V2: Json = defineKind({
      apiVersion: 'test.kube-syncer.dev/v2',
      kind: 'Cache',
      plural: 'caches',
      schema: { type: 'object', properties: { spec: { type: 'object', properties: { store: { type: 'string' } } } } },
    });
    const conversion = defineConversion<Json, Json>(Cache, V2, {
      up: ({ spec }: Json) => ({ spec: { store: spec.memory } }),
      down: ({ spec }: Json) => ({ spec: { secretName: 'login', memory: spec.store } }),
    });
    const hasStore = ({ spec }: Json) => spec.store !== undefined;
    const b = V2.owns(ConfigMap, { name: () => 'converted', when: ({ owner }: Json) => hasStore(owner), mutate() {} });
    const controllers = [
      controllerOf({}),
      controllerOf({ a }, { name: 'migrating', conditions: false, migrate }),
      defineController(V2, { name: 'newer', conditions: false, filter: hasStore, syncers: { b } }),
    ];
    const operator = withPeers(defineOperator({ name: 'test-operator', controllers, conversions: [conversion] }));
    await engine.sync(operator.controllers[0]!, owner);
    expect(await names()).toEqual(['converted', 'migrated']);
  });

  test.each([
    ['is renamed as it moves along', 'new', () => 'web'],
    ['is removed', undefined, () => 'web'],
    ['is renamed, and the workload is named by a need', 'new', ({ needs }: Json) => needs.settings && 'web'],
  ])('what the pods of a moved workload still mount, if it %s', async (_, newName, name) => {
    const { engine, sync, names, owner, namespace, controllerOf } = await cacheWithEngine();
    const syncersOf = (mapName: string | undefined) => {
      const envFrom = mapName ? [{ configMapRef: { name: mapName } }] : [];
      const pod = {
        metadata: { labels: { app: 'web' } },
        spec: { containers: [{ name: 'web', image: 'web', envFrom }] },
      };
      const web = Cache.owns(DaemonSet, {
        needs: mapName ? { settings: mapCalled(mapName) } : {},
        name,
        mutate: (draft: Json) => merge(draft, { spec: { selector: { matchLabels: { app: 'web' } }, template: pod } }),
      } as Json);
      return { web };
    };
    const rollOut = async () => {
      const web = await admin.get(DaemonSet, { namespace, name: 'web' });
      await admin.patchStatus(DaemonSet, web.metadata, { status: readyStatus(web) });
    };
    await sync(syncersOf('old'));
    await rollOut();
    const controllers = [controllerOf({}), controllerOf(syncersOf(newName), { name: 'heir', conditions: false })];
    const [former, heir] = withPeers(defineOperator({ name: 'test-operator', controllers })).controllers;
    const isLeft = async () => {
      const { againAfterMs } = await engine.sync(former!, owner);
      return [(await names()).includes('old'), againAfterMs !== undefined];
    };
    expect(await isLeft()).toEqual([true, true]);
    const { changes } = await engine.plan(former!, owner);
    expect(changes).toMatchObject([{ name: 'old', awaits: expect.arrayContaining(['web']) }]);
    await engine.sync(heir!, owner);
    expect(await isLeft()).toEqual([true, true]);
    await rollOut();
    expect(await isLeft()).toEqual([false, false]);
  });

  test('the old child of a syncer that moves, until its new one is there, or for good if it keeps them', async () => {
    const { engine, sync, names, owner, controllerOf } = await cacheWithEngine();
    await sync({ a: mapCalled('a1'), b: mapCalled('b1') });
    const moved = { a: mapCalled('a2'), b: mapCalled('b2', { deletion: 'keep' }) };
    const controllers = [controllerOf({}), controllerOf(moved, { name: 'heir', conditions: false })];
    const [former, heir] = withPeers(defineOperator({ name: 'test-operator', controllers })).controllers;
    await engine.sync(former!, owner);
    expect(await names()).toEqual(['a1', 'b1']);
    for (const controller of [heir!, former!]) await engine.sync(controller, owner);
    expect(await names()).toEqual(['a2', 'b1', 'b2']);
  });

  test.each([
    ['waits', 'data', { absent }],
    ['names another child', 'other', {}],
  ])("a child with its owner, if its syncer moves, gains deletion: 'keep' and %s", async (_, name, needs) => {
    const { engine, sync, owner, namespace, controllerOf } = await cacheWithEngine();
    await sync({ a: mapCalled('data') });
    const a = mapCalled(name, { deletion: 'keep', needs });
    const controllers = [controllerOf({}), controllerOf({ a }, { name: 'heir', conditions: false })];
    for (const controller of withPeers(defineOperator({ name: 'test-operator', controllers })).controllers)
      await engine.sync(controller, owner);
    expect((await admin.get(ConfigMap, { namespace, name: 'data' })).metadata.ownerReferences).toBeUndefined();
  });

  test("the old child of a syncer that moves, until a dependent's oncePer work is done, even if that child is gone", async () => {
    const { engine, sync, names, owner, namespace, controllerOf } = await cacheWithEngine();
    await sync({ a: mapCalled('old') });
    const a = mapCalled('new');
    const moved = { a, copy: mapCalled('copy', { needs: { a }, oncePer: () => 'v1' }) };
    const controllers = [controllerOf({}), controllerOf(moved, { name: 'heir', conditions: false })];
    const [former, heir] = withPeers(defineOperator({ name: 'test-operator', controllers })).controllers;
    await engine.sync(controllerOf({ a }, { name: 'heir', conditions: false }), owner);
    await engine.sync(former!, owner);
    expect(await names()).toEqual(['new', 'old']);
    await engine.sync(heir!, owner);
    await admin.delete(ConfigMap, { namespace, name: 'copy' });
    const { againAfterMs } = await engine.sync(former!, owner);
    expect([await names(), againAfterMs]).toEqual([['new'], undefined]);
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
