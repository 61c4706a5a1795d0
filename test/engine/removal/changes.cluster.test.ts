import { ConfigMap, generateOnce, merge, Namespace, PersistentVolumeClaim, Pod, Secret, Service } from 'kube-syncer';
import { CronJob, CustomResourceDefinition, defineKind, Deployment, ServiceAccount, StatefulSet } from 'kube-syncer';
import { controllerReference } from 'kube-syncer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, cluster, eventually, newNamespace, type Json } from '../../helpers/cluster.js';
import { eventsOn, testEngine } from '../../helpers/operator.js';
import { cacheWithEngine, mapCalled } from '../../helpers/passes.js';
import { claimSpec, uniqueName, workload } from '../../helpers/workbench.js';

const absent = Cache.reads(Secret, { name: () => 'absent' });
const login = (options: Json = {}) =>
  Cache.owns(Secret, { name: () => 'db', mutate: (secret: Json) => void generateOnce(secret, 'password'), ...options });
const database = (spec: Json, options: Json = {}) =>
  Cache.owns(StatefulSet, {
    name: () => 'db',
    mutate: (set: Json) => merge(set, { spec: workload({}, {}, spec) }),
    ...options,
  });
const withClaims = (size: string, spec: Json = {}) => ({
  volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec(size) }],
  persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Delete' },
  ...spec,
});
const uidsOf = async (kind: Json, namespace: string) =>
  (await admin.list(kind, namespace))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.uid);

describe('recreate', () => {
  const recreated = (spec: Json) => ({ db: database(spec, { immutable: 'recreate' }) });
  async function running() {
    const cache = await cacheWithEngine();
    await cache.sync(recreated(withClaims('1Gi')));
    const held = async () => [
      ...(await uidsOf(Pod, cache.namespace)),
      ...(await uidsOf(PersistentVolumeClaim, cache.namespace)),
    ];
    await eventually(async () => expect(await held()).toHaveLength(2));
    return { ...cache, held, before: await held() };
  }

  test("hands a StatefulSet's pods and claims to the new one, as its plan says", async () => {
    const { engine, controllerOf, owner, sync, namespace, held, before } = await running();
    const { changes } = await engine.plan(controllerOf(recreated(withClaims('2Gi'))), owner);
    expect(changes.map(({ action, restarts, takesAlong }) => [action, restarts, takesAlong])).toEqual([
      ['delete', false, undefined],
      ['create', false, undefined],
    ]);
    await eventually(async () => expect((await sync(recreated(withClaims('2Gi')))).state).toBe('ready'));
    const { metadata } = await admin.get(StatefulSet, { namespace, name: 'db' });
    await eventually(async () =>
      expect((await admin.list(Pod, namespace))[0].metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]),
    );
    expect(await held()).toEqual(before);
  });

  test('refuses where the claims would go with the StatefulSet', async () => {
    const { sync, held, before } = await running();
    await expect(sync(recreated(withClaims('1Gi', { serviceName: 'other' })))).rejects.toThrow('whenDeleted to Retain');
    expect(await held()).toEqual(before);
  });

  describe('of a StatefulSet that was scaled down before its policy became Retain', () => {
    async function scaledDown(replicas: number) {
      const { sync, names, namespace } = await cacheWithEngine();
      const syncWith = (whenDeleted: string, spec: Json) => {
        const more = { podManagementPolicy: 'Parallel', persistentVolumeClaimRetentionPolicy: { whenDeleted } };
        return sync(recreated(withClaims('1Gi', { replicas, ...more, ...spec })));
      };
      const references = async () =>
        (await admin.list(PersistentVolumeClaim, namespace)).map(
          ({ metadata }) => metadata.ownerReferences?.length ?? 0,
        );
      await syncWith('Delete', { replicas: 2 });
      await eventually(async () => expect(await references()).toEqual([1, 1]));
      await syncWith('Delete', {});
      await eventually(async () => expect(await names(Pod)).toHaveLength(replicas));
      await syncWith('Retain', {});
      await eventually(async () => {
        expect((await admin.get(StatefulSet, { namespace, name: 'db' })).status.replicas).toBe(replicas);
        expect(await references()).toEqual([1 - replicas, 1]);
      });
      return { namespace, references, recreate: () => syncWith('Retain', { serviceName: 'other' }) };
    }

    test('releases its claims if it has no pods', async () => {
      const { references, recreate } = await scaledDown(0);
      await recreate();
      expect(await references()).toEqual([0, 0]);
    });

    test('is refused while it has pods and a claim still refers to it', async () => {
      const { namespace, recreate } = await scaledDown(1);
      await expect(recreate()).rejects.toThrow('would be deleted: data-db-1; remove their owner references');
      const metadata = { ownerReferences: null };
      await admin.mergePatch(PersistentVolumeClaim, { namespace, name: 'data-db-1' }, { metadata });
      expect((await recreate()).changes.map(({ operation }) => operation)).toEqual(['deleted', 'created']);
    });
  });

  test.each([
    ['Namespaced', 'itself'],
    ['Cluster', 'itself'],
    ['Namespaced', 'through a StatefulSet whose policy is now Retain'],
  ] as const)('refuses for a custom resource of scope %s that owns a claim %s', async (scope, how) => {
    const { sync, namespace } = await cacheWithEngine();
    const size = { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] };
    const group = `${uniqueName('g')}.example.com`;
    const Gadget: Json = defineKind({ apiVersion: `${group}/v1`, kind: 'Gadget', plural: 'gadgets', scope });
    const schema = { openAPIV3Schema: { type: 'object', properties: { size } } };
    await admin.create(CustomResourceDefinition, {
      metadata: { name: `gadgets.${group}` },
      spec: {
        group,
        scope,
        names: { kind: 'Gadget', plural: 'gadgets' },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    });
    const sized = (size: string) => ({
      a: Cache.owns(Gadget, {
        name: () => 'a',
        immutable: 'recreate',
        mutate: (draft: Json) => void (draft.size = size),
      }),
    });
    await eventually(() => sync(sized('small')));
    const under = (owner: Json, name: string) => ({ namespace, name, ownerReferences: [controllerReference(owner)] });
    let [holder] = await admin.list(Gadget);
    if (how !== 'itself') {
      const retained = { replicas: 0, persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain' } };
      const spec = workload({}, {}, withClaims('1Gi', retained));
      holder = await admin.create(StatefulSet, { metadata: under(holder, 'db'), spec });
    }
    await admin.create(PersistentVolumeClaim, { metadata: under(holder, 'data-db-0'), spec: claimSpec('1Gi') });
    await expect(sync(sized('large'))).rejects.toThrow('the claims that it owns would be deleted: data-db-0');

    await admin.mergePatch(
      PersistentVolumeClaim,
      { namespace, name: 'data-db-0' },
      { metadata: { ownerReferences: null } },
    );
    expect((await sync(sized('large'))).changes.map(({ operation }) => operation)).toEqual(['deleted', 'created']);
  });

  test('leaves an old ConfigMap to the pods that are handed over', async () => {
    const { sync, names, namespace } = await cacheWithEngine();
    const mounting = (name: string, size: string) => {
      const more = withClaims(size, { updateStrategy: { type: 'OnDelete' } });
      const spec = workload({}, { volumes: [{ name: 'config', configMap: { name } }] }, more);
      return { db: database(spec, { immutable: 'recreate', needs: { config: mapCalled(name) } }) };
    };
    await sync(mounting('old', '1Gi'));
    await eventually(async () => expect(await names(Pod)).toEqual(['db-0']));
    await eventually(async () => expect((await sync(mounting('new', '2Gi'))).state).toBe('ready'));
    expect(await names()).toEqual(['new', 'old']);

    await admin.delete(Pod, { namespace, name: 'db-0' });
    await eventually(async () => (await sync(mounting('new', '2Gi')), expect(await names()).toEqual(['new'])));
  });
});

test("a removed syncer's Secret stays for as long as an unwanted workload waits to be pruned", async () => {
  const { sync, names } = await cacheWithEngine();
  const next = database({ replicas: 0 }, { name: () => 'next' });
  const entry = (ready: boolean) => mapCalled('entry', { needs: { next }, ready: () => ready });
  await sync({ db: database({ replicas: 0 }, { needs: { login: login() } }) });
  await sync({ next, entry: entry(false) });
  expect([await names(StatefulSet), await names(Secret)]).toEqual([
    ['db', 'next'],
    ['db', 'login'],
  ]);
  await sync({ next, entry: entry(true) });
  expect([await names(StatefulSet), await names(Secret)]).toEqual([['next'], ['login']]);
});

test('an old ConfigMap stays until the pods of its dependent have been replaced, and the plan says so', async () => {
  const { engine, controllerOf, owner, sync, names, namespace } = await cacheWithEngine();
  const mounting = (name: string) => {
    const spec = workload(
      {},
      { volumes: [{ name: 'config', configMap: { name } }] },
      { updateStrategy: { type: 'OnDelete' } },
    );
    return { db: database(spec, { needs: { config: mapCalled(name) } }) };
  };
  await sync(mounting('old'));
  await eventually(async () =>
    expect((await admin.get(StatefulSet, { namespace, name: 'db' })).status.replicas).toBe(1),
  );
  expect((await engine.plan(controllerOf(mounting('new')), owner)).changes).toMatchObject([
    { action: 'create' },
    { action: 'patch', restarts: false, needsRestart: true },
    { action: 'delete', name: 'old', awaits: ['db'] },
  ]);
  await sync(mounting('new'));
  await eventually(async () =>
    expect((await admin.get(StatefulSet, { namespace, name: 'db' })).status.observedGeneration).toBe(2),
  );
  await sync(mounting('new'));
  expect(await names()).toEqual(['new', 'old']);

  await admin.delete(Pod, { namespace, name: 'db-0' });
  await eventually(async () => (await sync(mounting('new')), expect(await names()).toEqual(['new'])));
});

describe.each([
  ['waits', { needs: { absent } }],
  ['is paused', { paused: () => true }],
])("while a workload's syncer %s", (_how, options) => {
  test("a removed syncer's ConfigMap stays, since the workload may still mount it", async () => {
    const { sync, names } = await cacheWithEngine();
    await sync({ db: database({ replicas: 0 }, { needs: { config: mapCalled('old') } }) });
    await sync({ db: database({ replicas: 0 }, options) }, { retired: [ConfigMap] });
    expect(await names()).toEqual(['old']);
    await sync({ db: database({ replicas: 0 }) }, { retired: [ConfigMap] });
    expect(await names()).toEqual([]);
  });

  test("a removed syncer's Secret stays for a CronJob, which goes on starting pods from its old template", async () => {
    const { sync, names } = await cacheWithEngine();
    const { template } = workload({}, { restartPolicy: 'Never' });
    const spec = { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } };
    const backup = (more: Json) =>
      Cache.owns(CronJob, { name: () => 'backup', mutate: (job: Json) => merge(job, { spec }), ...more });
    await sync({ backup: backup({ needs: { login: login() } }) });
    await sync({ backup: backup(options) });
    expect(await names(Secret)).toEqual(['db', 'login']);
    await sync({ backup: backup({}) });
    expect(await names(Secret)).toEqual(['login']);
  });

  test('its child of the kind that it owned before stays', async () => {
    const { sync, names } = await cacheWithEngine();
    const mutate = (deployment: Json) => merge(deployment, { spec: workload() });
    await sync({ db: Cache.owns(Deployment, { name: () => 'db', mutate }) });
    await sync({ db: database({}, options) }, { retired: [Deployment] });
    expect(await names(Deployment)).toEqual(['db']);
    await sync({ db: database({}) }, { retired: [Deployment] });
    expect(await names(Deployment)).toEqual([]);
  });
});

test.each([
  ['names it', () => 'db'],
  ['has a name that depends on what it waits for', ({ needs }: Json) => needs.absent?.metadata.name ?? 'other'],
])('a Secret stays for a waiting syncer that %s', async (_how, name) => {
  const { sync, names } = await cacheWithEngine();
  await sync({ single: login() });
  await sync({ single: login({ when: () => false }), replicated: login({ needs: { absent }, name }) });
  expect(await names(Secret)).toEqual(['db', 'login']);
});

describe('a plan', () => {
  test('lists a deletion that waits for what the cluster will make, and what goes along', async () => {
    const { engine, controllerOf, owner, sync, namespace } = await cacheWithEngine();
    const inSpace = (name: string) => {
      const space = Cache.owns(Namespace, { name: () => name, mutate() {} });
      return {
        account: Cache.patches(ServiceAccount, {
          needs: { space },
          namespace: () => name,
          name: () => 'default',
          required: true,
          mutate() {},
        }),
      };
    };
    await sync(inSpace(`${namespace}-old`));
    expect((await engine.plan(controllerOf(inSpace(`${namespace}-new`)), owner)).changes.at(-1)).toMatchObject({
      action: 'delete',
      name: `${namespace}-old`,
      awaits: ['account'],
      reason: 'space no longer wants it',
      takesAlong: 'everything in the namespace',
    });
  });

  test('names the claims and the values that would be lost', async () => {
    const { engine, controllerOf, owner, sync } = await cacheWithEngine();
    await sync({ db: database(withClaims('1Gi')), login: login() });
    const lost = async (syncers: Json) =>
      (await engine.plan(controllerOf(syncers), owner)).changes.map(({ takesAlong }) => takesAlong).sort();
    expect(await lost({})).toEqual([expect.stringContaining('password'), 'the claims data-db-* and their data']);
    expect(await lost({ db: database(withClaims('1Gi', { replicas: 0 })), login: login() })).toEqual([
      'the claims data-db-* of the removed pods',
    ]);
  });

  test('lists apart the children that their syncer cannot decide on yet, and the clean-ups', async () => {
    const { engine, controllerOf, owner, sync } = await cacheWithEngine();
    const dns = (hosts: string[]) => Cache.external({ each: () => hosts, sync() {}, cleanup() {}, preview() {} });
    await sync({ a: mapCalled('old'), dns: dns(['a', 'b']) });
    const a = mapCalled('', { needs: { absent }, name: ({ needs }: Json) => needs.absent.metadata.name });
    expect(await engine.plan(controllerOf({ a, dns: dns(['a']) }), owner)).toMatchObject({
      changes: [],
      undecided: [{ name: 'old' }],
      cleanups: ['dns'],
    });
    expect((await engine.plan(controllerOf({ dns: dns(['a', 'b']) }), owner)).cleanups).toBeUndefined();
  });

  test('lists the clean-up and the deletion of syncers that wait for a need', async () => {
    const { engine, controllerOf, owner, sync } = await cacheWithEngine();
    const dns = (options: Json) => Cache.external({ sync() {}, cleanup() {}, ...options });
    await sync({ dns: dns({}) });
    const old = Cache.deletes(Secret, { needs: { absent }, name: () => 'login', isOurs: () => true });
    const controller = controllerOf({ old, dns: dns({ needs: { absent }, when: () => false }) });
    expect(await engine.plan(controller, owner)).toMatchObject({
      changes: [{ action: 'delete', name: 'login', awaits: ['old'] }],
      cleanups: ['dns'],
    });
    expect((await engine.sync(controller, owner)).changes).toEqual([]);
  });

  test('and a pass both find the children in 20 namespaces that are no longer declared', async () => {
    const { engine, controllerOf, owner, sync, stored } = await cacheWithEngine();
    const spaces = await Promise.all(Array.from({ length: 20 }, newNamespace));
    await sync({
      copies: mapCalled('copy', { each: () => spaces, namespace: ({ item }: Json) => item, concurrency: 5 }),
    });
    expect((await engine.plan(controllerOf({}), owner)).changes).toHaveLength(20);
    expect((await sync({})).changes).toHaveLength(20);
    expect((await stored()).metadata.finalizers).toBeUndefined();
  });
});

test('more kinds to look up than one pass may keep the owner unready and held until all are done', async () => {
  const { sync, stored, owner } = await cacheWithEngine();
  const far = await newNamespace();
  await sync({ far: mapCalled('far', { namespace: () => far }) });
  const { 'test-operator.cache': real } = (await stored()).status.inventory;
  const madeUp = Array.from({ length: 40 }, (_, index) => ({
    syncer: 'a',
    apiVersion: 'v1',
    kind: `Gone${index}`,
    name: 'a',
  }));
  await admin.patchStatus(Cache, owner.metadata, {
    status: { inventory: { 'test-operator.cache': [...madeUp, ...real] } },
  });
  expect(await sync({})).toMatchObject({ state: 'waiting', againAfterMs: 1000 });
  expect((await stored()).metadata.finalizers).toHaveLength(1);
  expect(await sync({})).toMatchObject({ state: 'ready' });
  expect([await admin.get(ConfigMap, { namespace: far, name: 'far' }), (await stored()).metadata.finalizers]).toEqual([
    undefined,
    undefined,
  ]);
});

describe('after a restore that gives the owner a new uid', () => {
  async function restored(...kept: [Json, string][]) {
    const cache = await cacheWithEngine();
    await cache.sync({ login: login(), extra: mapCalled('extra') });
    await cache.engine.close();
    const { namespace } = cache;
    const saved = await Promise.all(kept.map(([kind, name]) => admin.get(kind, { namespace, name })));
    for (const [kind, name] of [
      [Cache, 'main'],
      [Secret, 'db'],
      [ConfigMap, 'extra'],
    ] as Json)
      await admin.delete(kind, { namespace, name }).catch(() => undefined);
    for (const [
      position,
      {
        metadata: { name, labels, annotations },
        ...content
      },
    ] of saved.entries())
      await admin.create(kept[position]![0], { ...content, metadata: { namespace, name, labels, annotations } });
    const owner = await admin.create(Cache, { metadata: { namespace, name: 'main' }, spec: cache.owner.spec });
    const { engine } = await testEngine();
    async function warningsAfter(syncers: Json) {
      for (let pass = 0; pass < 2; pass++) await engine.sync(cache.controllerOf(syncers), owner);
      await engine.close();
      return (await eventsOn(owner))
        .filter(({ type }) => type === 'Warning')
        .map(({ reason, message, count }) => `${count} ${reason}: ${message}`);
    }
    return { ...cache, warningsAfter };
  }

  test('a child that is no longer wanted is reported once, and not deleted', async () => {
    const { warningsAfter, names } = await restored([Secret, 'db'], [ConfigMap, 'extra']);
    expect(await warningsAfter({ login: login(), extra: mapCalled('extra', { when: () => false }) })).toEqual([
      expect.stringMatching(/^1 PruneSkipped: ConfigMap \S+extra .*an earlier owner/),
    ]);
    expect(await names()).toEqual(['extra']);
  });

  test('a password that has to be generated again is reported', async () => {
    const { warningsAfter } = await restored([ConfigMap, 'extra']);
    expect(await warningsAfter({ login: login(), extra: mapCalled('extra') })).toEqual([
      expect.stringMatching(/^1 ValueRegenerated: .* for password,/),
    ]);
  });
});

test('a deleted Secret is reported only if a value of it was generated', async () => {
  const { engine, sync, namespace, reasons } = await cacheWithEngine();
  const syncers = {
    login: login(),
    fixed: login({ name: () => 'fixed', mutate: (secret: Json) => void (secret.stringData = { a: 'b' }) }),
  };
  await sync(syncers);
  for (const name of ['db', 'fixed']) await admin.delete(Secret, { namespace, name });
  await sync(syncers);
  await engine.close();
  expect((await reasons()).filter((reason) => reason === 'ValueRegenerated')).toHaveLength(1);
});

describe('deleteBeforeCreate', () => {
  const onPort = (name: string, nodePort: number | undefined, options: Json = {}) => ({
    web: Cache.owns(Service, {
      name: () => name,
      mutate: (draft: Json) => merge(draft, { spec: { type: 'NodePort', ports: [{ port: 80, nodePort }] } }),
      ...options,
    }),
  });
  async function holdingAPort() {
    const cache = await cacheWithEngine();
    await cache.sync(onPort('old', undefined));
    const key = { namespace: cache.namespace, name: 'old' };
    return { ...cache, key, port: (await admin.get(Service, key)).spec.ports[0].nodePort };
  }

  test('is suggested when a create is refused beside an unwanted sibling', async () => {
    const { sync, port } = await holdingAPort();
    await expect(sync(onPort('new', port))).rejects.toThrow(/Service \S+old is in the way, set deleteBeforeCreate/);
  });

  test('frees what the new child needs, in a plan too', async () => {
    const { engine, controllerOf, owner, sync, port, names } = await holdingAPort();
    const syncers = onPort('new', port, { deleteBeforeCreate: true });
    const { changes } = await engine.plan(controllerOf(syncers), owner);
    expect(changes.map(({ action, refused }) => [action, refused])).toEqual([
      ['delete', undefined],
      ['create', undefined],
    ]);
    await sync(syncers);
    expect(await names(Service)).toEqual(['new']);
  });

  test('waits until the old child is gone', async () => {
    const { sync, key, names } = await holdingAPort();
    await admin.mergePatch(Service, key, { metadata: { finalizers: ['example.com/slow'] } });
    const { waiting } = await sync(onPort('new', undefined, { deleteBeforeCreate: true }));
    expect([waiting[0]?.reason, await names(Service)]).toEqual([
      expect.stringContaining('old has to be gone first'),
      ['old'],
    ]);
  });

  test('spares a child that another syncer takes over while the search is on its way', async () => {
    let [release, isArmed] = [() => {}, false];
    const taken = new Promise<void>((resolve) => (release = resolve));
    const beforeForward = async ({ method, path }: Json) =>
      void (isArmed && method === 'GET' && path.endsWith('/configmaps') && (await taken));
    const proxy = await startFaultProxy(cluster, { seed: 1, rate: 0, beforeForward });
    onTestFinished(() => proxy.close());
    const { sync, names } = await cacheWithEngine({}, { kubeConfig: proxy.kubeConfig });
    await sync({ a: mapCalled('shared') });
    isArmed = true;
    const after = Cache.external({ needs: { b: mapCalled('shared') }, sync: () => release() });
    await sync({ a: mapCalled('new', { deleteBeforeCreate: true }), after }, { concurrency: 2 });
    expect(await names()).toEqual(['new', 'shared']);
  });

  test('deletes nothing for a mutate that throws', async () => {
    const { sync, names } = await holdingAPort();
    await expect(
      sync(onPort('new', undefined, { deleteBeforeCreate: true, mutate: () => expect.fail('oops') })),
    ).rejects.toThrow('oops');
    expect(await names(Service)).toEqual(['old']);
  });
});
