import { ConfigMap, defineController, Pod, PodDisruptionBudget, Secret, ServiceAccount } from 'kube-syncer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startFaultProxy } from '../../faults/harness/proxy.js';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, cluster, eventually, type Json } from '../../helpers/cluster.js';
import { testEngine } from '../../helpers/operator.js';
import { cacheWithEngine } from '../../helpers/passes.js';
import { asServiceAccount, expectNothingForbidden } from '../../helpers/rbac.js';
import { operatorOf } from '../../helpers/workbench.js';

describe('a clean-up', () => {
  test.each([
    ['a custom owner', Cache, 'main'],
    ['a built-in owner', Secret, 'login'],
  ])('of %s covers what another process made, and is not repeated by a new one', async (_what, Owner: Json, name) => {
    const { namespace, engine: first } = await cacheWithEngine();
    const [second, third] = [(await testEngine()).engine, (await testEngine()).engine];
    const [records, cleanUps] = [new Set<string>(), [] as string[]];
    const sync = (engine: Json, hosts: string[]) => {
      const dns = Owner.external({
        each: () => hosts,
        sync: ({ item }: Json) => void records.add(item),
        ready: (_: Json, { item }: Json) => item !== 'b',
        cleanup({ keep }: Json) {
          cleanUps.push(keep.join());
          for (const host of records) if (!keep.includes(host)) records.delete(host);
        },
      });
      return engine.sync(defineController(Owner, { syncers: { dns } } as Json), { metadata: { namespace, name } });
    };
    for (const [engine, hosts] of [
      [first, ['a']],
      [second, ['a', 'b']],
      [first, ['a']],
      [third, ['a']],
    ] as Json)
      await sync(engine, hosts);
    expect([[...records], cleanUps]).toEqual([['a'], ['a', 'a']]);
  });
});

describe('the operations of an external syncer', () => {
  test('are refused unless uses declares them', async () => {
    const { sync, namespace } = await cacheWithEngine();
    const look = Cache.external({
      uses: { reads: [ConfigMap] },
      sync: ({ get }) => get(Secret, { namespace, name: 'login' }),
    });
    await expect(sync({ look })).rejects.toThrow('the syncer look must list Secret under uses.reads');
  });

  test('mask a Secret that they have read', async () => {
    const { sync, namespace } = await cacheWithEngine();
    const look = Cache.external({
      uses: { reads: [Secret] },
      sync: async ({ get }) =>
        Promise.reject(new Error(atob((await get(Secret, { namespace, name: 'login' }))!.data!.password!))),
    });
    await expect(sync({ look })).rejects.toThrow(/: \*\*\*$/);
  });

  test('delete with the propagation that is asked for', async () => {
    const { sync, namespace } = await cacheWithEngine();
    const parent = await admin.create(ConfigMap, { metadata: { namespace, name: 'parent' } });
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: parent.metadata.uid }];
    await admin.mergePatch(Secret, { namespace, name: 'login' }, { metadata: { ownerReferences } });
    // The collector orphans only the dependents that it has seen.
    await admin.mergePatch(ConfigMap, parent.metadata, { metadata: { finalizers: ['example.com/slow'] } });
    await sync({
      drop: Cache.external({
        uses: { deletes: [ConfigMap] },
        sync: (run) => run.delete(ConfigMap, parent, { propagation: 'Orphan' }),
      }),
    });
    await eventually(async () =>
      expect((await admin.get(Secret, { namespace, name: 'login' })).metadata.ownerReferences).toBeUndefined(),
    );
  });
});

describe('evictions', () => {
  /** Two running pods under a budget that allows no disruption. */
  async function setUp() {
    const cache = await cacheWithEngine();
    const { namespace } = cache;
    await eventually(async () => expect(await admin.get(ServiceAccount, { namespace, name: 'default' })).toBeDefined());
    for (const name of ['a', 'b']) {
      await admin.create(Pod, {
        metadata: { namespace, name, labels: { app: 'db' } },
        spec: { containers: [{ name: 'db', image: 'db:1' }] },
      });
      await admin.patchStatus(
        Pod,
        { namespace, name },
        { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
      );
    }
    const budget = await admin.create(PodDisruptionBudget, {
      metadata: { namespace, name: 'db' },
      spec: { minAvailable: 2, selector: { matchLabels: { app: 'db' } } },
    });
    /** Passes by a ServiceAccount with only the generated RBAC. */
    async function passesOf(syncers: Json) {
      const controller = cache.controllerOf(syncers);
      const kubeConfig = await asServiceAccount(operatorOf(controller), { namespaces: [namespace] });
      const { engine } = await testEngine({ kubeConfig });
      return { kubeConfig, pass: () => engine.sync(controller, cache.owner) };
    }
    return { ...cache, passesOf, dropBudget: () => admin.delete(PodDisruptionBudget, budget.metadata) };
  }

  test('by deletes are planned, wait for the budget, and go one in each pass', async () => {
    const { engine, controllerOf, owner, passesOf, dropBudget, names } = await setUp();
    const roll = Cache.deletes(Pod, {
      each: () => ['b', 'a'],
      name: ({ item }) => item,
      isOurs: () => true,
      evict: true,
      wait: true,
    });
    expect((await engine.plan(controllerOf({ roll }), owner)).changes).toMatchObject([
      { name: 'b', evicts: true, restarts: true, awaits: [] },
      { name: 'a', evicts: true, restarts: true, awaits: ['roll'] },
    ]);
    const { pass, kubeConfig } = await passesOf({ roll });
    expect(await pass()).toMatchObject({
      waiting: [{ reason: expect.stringContaining('budget') }],
      againAfterMs: 5000,
    });
    await dropBudget();
    expect([(await pass()).state, await names(Pod)]).toEqual(['waiting', ['a']]);
    await expectNothingForbidden(kubeConfig);
  });

  test('by deletes end the pass at a pod that has been replaced since it was read', async () => {
    const { controllerOf, owner, namespace, dropBudget, names } = await setUp();
    await dropBudget();
    const proxy = await startFaultProxy(cluster, {
      seed: 1,
      rate: 0,
      async beforeForward({ path }) {
        if (!path.endsWith('/b/eviction')) return;
        const metadata = { namespace, name: 'b' };
        await admin.delete(Pod, metadata);
        await admin.create(Pod, { metadata, spec: { containers: [{ name: 'db', image: 'db:2' }] } });
      },
    });
    onTestFinished(() => proxy.close());
    const { engine } = await testEngine({ kubeConfig: proxy.kubeConfig });
    const options = { isOurs: () => true, evict: true, wait: true };
    const roll = Cache.deletes(Pod, { each: () => ['b', 'a'], name: ({ item }) => item, ...options });
    const { state } = await engine.sync(controllerOf({ roll }), owner);
    expect([state, await names(Pod)]).toEqual(['waiting', ['a', 'b']]);
  });

  test('by the operation say whether the pod was blocked, evicted or gone', async () => {
    const { passesOf, dropBudget, namespace } = await setUp();
    const [pod, results] = [await admin.get(Pod, { namespace, name: 'a' }), [] as string[]];
    const { pass } = await passesOf({
      drain: Cache.external({
        uses: { evicts: [Pod] },
        sync: async ({ evict }) => void results.push(await evict(pod)),
      }),
    });
    for (const step of [pass, dropBudget, pass, pass]) await step();
    expect(results).toEqual(['blocked', 'evicted', 'gone']);
  });
});
