import { ConfigMap, DaemonSet, defineController, defineOperator, merge, Secret, StatefulSet } from 'kube-syncer';
import { expect, it, onTestFinished } from 'vitest';
import { progressOfOwner } from '../../src/rollout/progress.js';
import { callCli } from '../helpers/call-cli.js';
import { repoPath } from '../helpers/cli.js';
import { serveOnly } from '../engine/removal/served-versions.js';
import { startFaultProxy } from '../faults/harness/proxy.js';
import { admin, cluster, eventually, newNamespace, type Json } from '../helpers/cluster.js';
import { testManager } from '../helpers/operator.js';
import { gate } from '../helpers/plain-controllers.js';
import { asServiceAccount } from '../helpers/rbac.js';
import { assigning, customKind } from '../helpers/workbench.js';
import { fleetOf, shops } from './fleet.js';
import { Shop } from './shop-operator.js';

const name = ({ owner }: Json) => owner.metadata.name;

function release(version: string, options: Json) {
  const controllers = [defineController(Shop, options)];
  return defineOperator({ name: 'shops', version, rollout: { maxInFlight: 1 }, controllers });
}

const templateOf = (image: string) => ({
  selector: { matchLabels: { app: 'shop' } },
  template: { metadata: { labels: { app: 'shop' } }, spec: { containers: [{ name: 'shop', image }] } },
});

const volumeClaimTemplates = [
  { metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
];

const leavesFirstVersion = (fleet: Json) =>
  eventually(async () => {
    expect(progressOfOwner(await fleet.owner('shop-0'))).not.toEqual({ state: 'done', version: '1' });
  });

it("gives a held owner's children the new version's deletion: 'keep', and none of its other changes", async () => {
  const syncersOf = (version: string) => {
    const common = { ...(version === '2' && { deletion: 'keep' as const }), mutate: assigning({ data: { version } }) };
    return {
      scratch: Shop.owns(Secret, { name: () => 'scratch', when: () => version === '1', mutate() {} }),
      records: Shop.owns(ConfigMap, { ...common, name: () => 'records' }),
      seed: Shop.owns(ConfigMap, { ...common, name: () => 'seed', oncePer: () => 'ever' }),
    };
  };
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf('1') }));
  await fleet.run(release('2', { syncers: syncersOf('2') }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  for (const name of ['records', 'seed']) {
    const { metadata, data } = await admin.get(ConfigMap, { namespace: fleet.namespace, name });
    // The garbage collector deletes a child that has a reference, and deleting the owner is never held.
    expect([name, metadata.ownerReferences, data]).toEqual([name, undefined, { version: '1' }]);
  }
});

it('does not prune what a workload still uses while its deletion waits for approval', async () => {
  const syncersOf = (isWanted: boolean) => ({
    settings: Shop.owns(ConfigMap, { name, when: () => isWanted, mutate() {} }),
    database: Shop.owns(StatefulSet, {
      name,
      when: () => isWanted,
      mutate(set) {
        const claims = { volumeClaimTemplates, persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };
        merge(set, { spec: { replicas: 0, serviceName: 'shop', ...templateOf('shop:1'), ...claims } } as Json);
      },
    }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf(true) }));
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  await fleet.stop();
  await admin.mergePatch(Shop, key, { spec: { title: 'edited' } });
  await fleet.run(release('2', { syncers: syncersOf(false) }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.get(ConfigMap, key)).toBeDefined();
});

it('does not let deleteBeforeCreate prune what a workload still uses while its patch waits for approval', async () => {
  const syncersOf = (replicas: number) => {
    const settings = Shop.owns(ConfigMap, { name: () => `for-${replicas}`, deleteBeforeCreate: true, mutate() {} });
    const database = Shop.owns(StatefulSet, {
      needs: { settings },
      name,
      ready: () => true,
      mutate(set) {
        const claims = { volumeClaimTemplates, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
        merge(set, { spec: { replicas, serviceName: 'shop', ...templateOf('shop:1'), ...claims } } as Json);
      },
    });
    return { settings, database };
  };
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf(2) }));
  const { namespace } = fleet;
  const oldSettings = () => admin.get(ConfigMap, { namespace, name: 'for-2' });
  await fleet.stop();
  await admin.mergePatch(Shop, { namespace, name: 'shop-0' }, { spec: { title: 'edited' } });
  await fleet.run(release('2', { syncers: syncersOf(1) }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await oldSettings()).toBeDefined();

  await callCli(['approve', shops, '--all', '-n', namespace, '--kubeconfig', cluster.kubeConfig]);
  await eventually(async () => expect(await oldSettings()).toBeUndefined());
});

it('does not take its own migration for an edit that needs no turn', async () => {
  const syncersOf = (image: string) => {
    const lookUp = Shop.external({ sync: () => image, preview: () => 'shop:1' });
    const servers = Shop.owns(DaemonSet, {
      needs: { lookUp },
      name,
      mutate: (set, { needs }) => merge(set, { spec: templateOf(needs.lookUp) }),
    });
    return { lookUp, servers };
  };
  const fleet = await fleetOf(2, release('1', { syncers: syncersOf('shop:1') }));
  const migrate = ({ spec }: Json) => void (spec.title ??= 'migrated');
  await fleet.run(release('2', { syncers: syncersOf('broken'), migrate }));
  await eventually(async () => expect(await fleet.on('broken')).not.toEqual([]));
  await fleet.idle();
  expect(await fleet.on('broken')).toHaveLength(1);
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': 1 });
});

it('does not record a version while its RBAC hides data that it would delete', async () => {
  const password = Shop.owns(Secret, { name, mutate() {} });
  const fleet = await fleetOf(1, release('1', { syncers: { password } }));
  const second = release('2', { syncers: {} });
  const kubeConfig = await asServiceAccount(second, { namespaces: [fleet.namespace] });
  await fleet.run(second, { kubeConfig, leaderElection: false });
  await leavesFirstVersion(fleet);

  await fleet.run(second);
  await fleet.idle();
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
  await fleet.reaches('2', { 'awaiting approval': 1 });
});

it('does not record a version while ifPermitted skips what a deletion of data depends on', async () => {
  const deletes = (options: Json) => Shop.deletes(Secret, { name, isOurs: () => true, ...options });
  const first = release('1', { syncers: { legacy: deletes({ when: () => false }) } });
  const marker = Shop.reads(ConfigMap, { name, ifPermitted: true });
  const legacy = deletes({ needs: { marker }, when: ({ needs }: Json) => needs.marker !== undefined });
  const second = release('2', { syncers: { marker, legacy } });
  const fleet = await fleetOf(1, first);
  const metadata = { namespace: fleet.namespace, name: 'shop-0' };
  await Promise.all([admin.create(Secret, { metadata }), admin.create(ConfigMap, { metadata })]);
  const kubeConfig = await asServiceAccount(first, { namespaces: [fleet.namespace] });
  await fleet.run(second, { kubeConfig, leaderElection: false });
  await leavesFirstVersion(fleet);
  expect(progressOfOwner(await fleet.owner('shop-0'))).toMatchObject({ state: 'in progress' });

  await fleet.run(second);
  await fleet.idle();
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
  await fleet.reaches('2', { 'awaiting approval': 1 });
});

it('does not record a version while a paused StatefulSet may yet scale down and delete claims', async () => {
  const syncersOf = (replicas: number) => ({
    database: Shop.owns(StatefulSet, {
      name,
      paused: ({ owner }) => replicas === 0 && owner.metadata.labels?.go === undefined,
      mutate(set) {
        const claims = { volumeClaimTemplates, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
        merge(set, { spec: { replicas, serviceName: 'shop', ...templateOf('shop:1'), ...claims } } as Json);
      },
    }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf(1) }));
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  await fleet.run(release('2', { syncers: syncersOf(0) }));
  await leavesFirstVersion(fleet);
  await admin.mergePatch(Shop, key, { metadata: { labels: { go: '' } } });
  const replicas = async () => (await admin.get(StatefulSet, key)).spec.replicas;
  await eventually(async () => {
    const { state } = progressOfOwner(await fleet.owner('shop-0'))!;
    expect(state === 'awaiting approval' || (await replicas()) === 0).toBe(true);
  });
  expect(await replicas()).toBe(1);
});

it('does not record a version while a paused Secret that is kept may yet lose values', async () => {
  const syncersOf = (key: string) => ({
    password: Shop.owns(Secret, {
      name,
      deletion: 'keep',
      paused: ({ owner }) => key === 'pasword' && owner.metadata.labels?.go === undefined,
      mutate: (secret) => merge(secret, { data: { [key]: btoa('generated') } }),
    }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf('password') }));
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  await fleet.run(release('2', { syncers: syncersOf('pasword') }));
  await leavesFirstVersion(fleet);
  await admin.mergePatch(Shop, key, { metadata: { labels: { go: '' } } });
  const keys = async () => Object.keys((await admin.get(Secret, key)).data);
  await eventually(async () => {
    const { state } = progressOfOwner(await fleet.owner('shop-0'))!;
    expect(state === 'awaiting approval' || (await keys()).includes('pasword')).toBe(true);
  });
  expect(await keys()).toEqual(['password']);
});

it('records oncePer work that finishes after another syncer has got its owner held', async () => {
  const isHeld = gate();
  let runs = 0;
  const syncersOf = (value: string) => {
    const lookUp = Shop.external({ sync: () => value, preview: () => 'old' });
    const login = Shop.owns(Secret, {
      needs: { lookUp },
      name,
      mutate: (secret, { needs }) => void (secret.data.user = btoa(needs.lookUp)),
    });
    return { lookUp, login };
  };
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf('old') }));
  const migration = Shop.external({ oncePer: () => '2', sync: () => (runs++, isHeld.opened), preview() {} });
  const { login } = syncersOf('new');
  const signal = Shop.external({ needs: { login }, readOnly: true, sync: () => isHeld.open(), preview() {} });
  await fleet.run(release('2', { concurrency: 2, syncers: { migration, login, signal } }));
  await fleet.reaches('2', { done: 1 });
  expect(runs).toBe(1);
});

const dropOld = ({ data }: Json) => void delete data.old;

it.each([
  ['a child', { login: Shop.owns(Secret, { name, oncePer: () => '2', mutate: dropOld }) }],
  [
    'an external syncer',
    {
      login: Shop.owns(Secret, { name, mutate() {} }),
      rotation: Shop.external({
        oncePer: () => '2',
        uses: { patches: [Secret] },
        sync: ({ owner: { metadata }, patch }) =>
          patch(Secret, { metadata: { namespace: metadata.namespace, name: metadata.name } }, dropOld),
      }),
    },
  ],
])('does not take the oncePer work of %s for done while its patch waits for approval', async (_, syncers) => {
  const login = Shop.owns(Secret, {
    name,
    mutate: (secret) => void (secret.data = { old: btoa('a'), new: btoa('b') }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: { login } }));
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  const keys = async () => Object.keys((await admin.get(Secret, key)).data);
  await fleet.stop();
  await admin.mergePatch(Shop, key, { spec: { title: 'edited' } });
  await fleet.run(release('2', { syncers }));
  await leavesFirstVersion(fleet);
  expect(await keys()).toEqual(['new', 'old']);

  await fleet.cli(['approve', shops, '--all']);
  await fleet.reaches('2', { done: 1 });
  expect(await keys()).toEqual(['new']);
});

it.each([
  ['deletes nothing', true],
  ['erases no value', false],
])('%s for an out-of-date copy of a built-in owner that another version has synced since', async (_, isOptional) => {
  const namespace = await newNamespace();
  const key = { namespace, name: 'login' };
  const run = (version: string, syncers: Json) => {
    const controllers = [defineController(ConfigMap, { selector: { matchLabels: { login: 'yes' } }, syncers })];
    const operator = defineOperator({ name: namespace, version, rollout: { maxInFlight: 1 }, controllers });
    return testManager(operator, { namespaces: [namespace], leaderElection: false });
  };
  const reaches = (progress: Json) =>
    eventually(async () => expect(progressOfOwner(await admin.get(ConfigMap, key))).toMatchObject(progress));
  const [entered, released] = [gate(), gate()];
  const slow = ConfigMap.external({
    when: ({ owner }) => owner.data?.slow === 'yes',
    sync: () => (entered.open(), released.opened),
  });
  const passwordIf = (isWanted: boolean) =>
    ConfigMap.owns(Secret, {
      name,
      when: () => isWanted || !isOptional,
      mutate: (secret) => void (secret.data = isWanted ? { password: btoa('generated') } : {}),
    });
  await admin.create(ConfigMap, { metadata: { ...key, labels: { login: 'yes' } } });
  const { manager } = await run('1', { slow, password: passwordIf(false) });
  await reaches({ state: 'done', version: '1' });

  // A pass that stands still keeps its copy of the owner, as a cache that is behind does.
  await admin.mergePatch(ConfigMap, key, { data: { slow: 'yes' } });
  await entered.opened;
  const second = await run('2', { password: passwordIf(true) });
  await reaches({ state: 'done', version: '2' });
  await second.stop();
  released.open();
  await manager.idle();
  expect(await admin.list(Secret, namespace)).toMatchObject([{ data: { password: btoa('generated') } }]);
  await reaches({ state: 'awaiting approval' });
});

const gaps = ['denied', 'denied in one namespace', 'unserved'];

it.each(gaps.flatMap((gap) => [[gap, 'with'] as const, [gap, 'without'] as const]))(
  'does not record a version on a built-in owner while a retired kind is %s, after a release %s rollouts',
  async (gap, staging) => {
    const Data = gap === 'unserved' ? await customKind({}).install() : Secret;
    const namespace = await newNamespace();
    const key = { namespace, name: 'login' };
    const operatorOf = (version: string, options: Json) => {
      const controllers = [defineController(ConfigMap, { selector: { matchLabels: { login: 'yes' } }, ...options })];
      return defineOperator({ name: namespace, version, rollout: { maxInFlight: 1 }, controllers });
    };
    const run = async (operator: Json, options = {}) => {
      const { manager, stop } = await testManager(operator, {
        namespaces: [namespace],
        leaderElection: false,
        ...options,
      });
      await manager.idle();
      await stop();
    };
    await admin.create(ConfigMap, { metadata: { ...key, labels: { login: 'yes' } } });
    const first = operatorOf('1', { syncers: { password: ConfigMap.owns(Data, { name, mutate() {} }) } });
    await run(staging === 'with' ? first : { ...first, rollout: undefined });
    const retiring = operatorOf('2', { syncers: {}, retired: [Data] });
    if (gap === 'denied') {
      const kubeConfig = await asServiceAccount(operatorOf('2', { syncers: {} }), { namespaces: [namespace] });
      await run(retiring, { kubeConfig });
    } else if (gap === 'denied in one namespace') {
      const obstacle = ({ path }: Json) => (path.includes(`/${namespace}/secrets`) ? 'forbidden' : undefined);
      const proxy = await startFaultProxy(cluster, { seed: 1, rate: 0, obstacle });
      onTestFinished(() => proxy.close());
      await run(retiring, { kubeConfig: proxy.kubeConfig, namespaces: [namespace, await newNamespace()] });
    } else {
      await serveOnly(Data, 'v2');
      await run(retiring);
      await serveOnly(Data, 'v1');
    }
    await run(retiring);
    expect(await admin.list(Data, namespace)).toHaveLength(1);
    expect(progressOfOwner(await admin.get(ConfigMap, key))).toMatchObject({ state: 'awaiting approval' });
  },
);

it.each([
  ['at rest', {}],
  ['still new', { isNew: true }],
  ['whose turn is lost', { takesTurn: true }],
])('asks before a rollback deletes data from a pass that never ended, for an owner %s', async (_, options: Json) => {
  const [entered, released] = [gate(), gate()];
  const passwordIf = (isWanted: boolean) => Shop.owns(Secret, { name, when: () => isWanted, mutate() {} });
  let isWaiting = false;
  const absent = Shop.reads(ConfigMap, { name, when: () => isWaiting });
  const first = release('1', { syncers: { password: passwordIf(false), absent } });
  const password = passwordIf(true);
  const sync = () => (entered.open(), released.opened);
  const stuck = Shop.external({ needs: { password }, sync, preview: options.takesTurn ? undefined : () => {} });
  const after = Shop.reads(Secret, { needs: { stuck }, name });
  const fleet = await fleetOf(1, first);
  if (options.isNew) {
    await admin.delete(Shop, { namespace: fleet.namespace, name: 'shop-0' });
    isWaiting = true;
    await fleet.add('shop-0');
    await fleet.reaches('1', { 'in progress': 1 });
  }
  // A pass that stands still leaves the cluster as a crash does.
  await fleet.run(release('2', { syncers: { password, stuck, after } }));
  await entered.opened;
  // This replica looks for the turns in another namespace, so it finds none, as if their Lease had been deleted.
  const { manager, stop } = await fleet.join(first, { leaderElection: false });
  await manager.idle();
  const [secrets, owner] = [await admin.list(Secret, fleet.namespace), await fleet.owner('shop-0')];
  await stop();
  released.open();
  expect(secrets).toHaveLength(1);
  expect(progressOfOwner(owner)).toMatchObject({ state: 'awaiting approval', target: '1' });
});

/** Version 2 moves the field that asks for the password, so version 1 no longer finds it. */
function movingField(more: Json = {}) {
  const paused = ({ metadata }: Json) => metadata.labels?.paused !== undefined;
  const passwordIf = (field: string) =>
    Shop.owns(Secret, { name, when: ({ owner }: Json) => field in owner.spec, mutate() {} });
  const migrate = (owner: Json) => void (owner.spec = { title: 'stored' });
  return [
    release('1', { paused, syncers: { password: passwordIf('stored') } }),
    release('2', { paused, migrate, syncers: { password: passwordIf('title'), ...more } }),
  ] as const;
}

it('asks before a rollback deletes data for a migration whose pass never ended', async () => {
  const [entered, released] = [gate(), gate()];
  const stuck = Shop.external({ sync: () => (entered.open(), released.opened), preview() {} });
  const [first, second] = movingField({ stuck });
  const fleet = await fleetOf(1, first);
  await fleet.run(second, { shutdownTimeoutMs: 1 });
  await entered.opened;
  await fleet.run(first, { leaderElection: false });
  await fleet.idle();
  released.open();
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
  await fleet.reaches('1', { 'awaiting approval': 1 });
});

it('migrates a paused owner only once it is resumed', async () => {
  const [first, second] = movingField();
  const fleet = await fleetOf(1, first);
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  await admin.mergePatch(Shop, key, { metadata: { labels: { paused: '' } } });
  await fleet.run(second, { leaderElection: false });
  await fleet.idle();
  // The record still names version 1, which would take the migration for an edit.
  expect((await fleet.owner('shop-0')).spec).toEqual({ stored: true });
  await admin.mergePatch(Shop, key, { metadata: { labels: { paused: null } } });
  await fleet.reaches('2', { done: 1 });
  expect((await fleet.owner('shop-0')).spec).toEqual({ title: 'stored' });
});

it('does not go on taking an owner for new once another version has synced it', async () => {
  const [entered, released] = [gate(), gate()];
  const when = ({ owner }: Json) => owner.metadata.name === 'late';
  const first = release('1', { syncers: { password: Shop.owns(Secret, { name, when, mutate() {} }) } });
  const stuck = Shop.external({ when, sync: () => (entered.open(), released.opened), preview() {} });
  const fleet = await fleetOf(1, first);
  const progress = async () => progressOfOwner(await fleet.owner('late'));
  // A pass that stands still keeps its copy of the owner, as a cache that is behind does when a shard comes back.
  await fleet.run(release('2', { syncers: { stuck }, retired: [Secret] }), { leaderElection: false });
  await fleet.add('late');
  await entered.opened;
  const other = await fleet.join(first, { leaderElection: false });
  await eventually(async () => expect(await progress()).toEqual({ state: 'done', version: '1' }));
  await other.stop();
  released.open();
  await eventually(async () => {
    const { state, version } = (await progress())!;
    expect(state === 'awaiting approval' || version === '2').toBe(true);
  });
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
});

it('keeps sync from saving a migration, which the recorded version would take for an edit', async () => {
  const fleet = await fleetOf(1, release('1', { syncers: {} }));
  const { code } = await fleet.cli(['sync', repoPath('test/rollout/migrating-operator.ts')]);
  expect([code, (await fleet.owner('shop-0')).spec]).toEqual([0, { stored: true }]);
});

it('keeps sync from deleting data that its plan could not see', async () => {
  const fleet = await fleetOf(1);
  await fleet.stop();
  await admin.mergePatch(Shop, { namespace: fleet.namespace, name: 'shop-0' }, { spec: { title: 'edited' } });
  const { code, stderr } = await fleet.cli(['sync', repoPath('test/rollout/look-up-operator.ts')]);
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
  expect(stderr).toMatch(/shop-0: .*needs approval to delete Secret .*; --ignore-rollout/);
  expect(code).toBe(1);
});
