import { randomUUID } from 'node:crypto';
import { ConfigMap, DaemonSet, defineController, defineOperator, isReady, Job, merge } from 'kube-syncer';
import { Secret, Service, type Operator } from 'kube-syncer';
import { expect, it } from 'vitest';
import { progressOfOwner } from '../../src/rollout/progress.js';
import { runCli } from '../helpers/cli.js';
import { admin, cluster, eventually, newNamespace, writes, type Json } from '../helpers/cluster.js';
import { testManager } from '../helpers/operator.js';
import { asServiceAccount, expectNothingForbidden } from '../helpers/rbac.js';
import { relayTo } from '../runtime/relay.js';
import { conditionOf, fleetOf, shops } from './fleet.js';
import { Shop, shopSyncers } from './shop-operator.js';

const name = ({ owner }: Json) => owner.metadata.name;

function release(version: string, options: Json): Operator {
  const controllers = [defineController(Shop, options)];
  return defineOperator({ name: 'shops', version, rollout: { maxInFlight: 1 }, controllers });
}

const passwordIf = (isWanted: (answer: unknown) => boolean, answer: () => unknown, preview?: () => unknown) => {
  const lookUp = Shop.external({ sync: answer, preview });
  const password = Shop.owns(Secret, {
    needs: { lookUp },
    name,
    when: ({ needs }) => isWanted(needs.lookUp),
    mutate() {},
  });
  return { syncers: { lookUp, password } };
};

it.each([
  ['has no preview', undefined],
  ['has a preview that is wrong', () => true],
])('refuses a deletion of data that depends on an external syncer which %s', async (_, preview) => {
  const fleet = await fleetOf(
    1,
    release(
      '1',
      passwordIf(Boolean, () => true, preview),
    ),
  );
  await fleet.run(
    release(
      '2',
      passwordIf(Boolean, () => false, preview),
    ),
  );
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);

  await fleet.cli(['approve', shops, '--all']);
  await fleet.reaches('2', { done: 1 });
  expect(await admin.list(Secret, fleet.namespace)).toEqual([]);
});

it('does not record a version while a paused syncer may yet delete data', async () => {
  const syncersOf = (isWanted: boolean) => ({
    password: Shop.owns(Secret, {
      name,
      when: () => isWanted,
      paused: ({ owner }) => !isWanted && owner.metadata.labels?.go === undefined,
      mutate() {},
    }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf(true) }));
  await fleet.run(release('2', { syncers: syncersOf(false) }));
  await fleet.reaches('2', { 'in progress': 1 });
  await admin.mergePatch(Shop, { namespace: fleet.namespace, name: 'shop-0' }, { metadata: { labels: { go: '' } } });
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.list(Secret, fleet.namespace)).toHaveLength(1);
});

it('runs no external clean-up without approval, and a rollback finds nothing to clean up', async () => {
  const cleanUps: unknown[] = [];
  const syncersOf = (items: string[]) => ({
    databases: Shop.external({ each: () => items, sync() {}, cleanup: ({ keep }) => void cleanUps.push(keep) }),
  });
  const first = release('1', { syncers: syncersOf(['orders']) });
  const fleet = await fleetOf(1, first);
  cleanUps.length = 0;
  await fleet.run(release('2', { syncers: syncersOf([]) }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  await fleet.run(first);
  await fleet.reaches('1', { done: 1 });
  expect(cleanUps).toEqual([]);
});

it('asks for approval before a Secret loses a key', async () => {
  const syncersOf = (key: string) => ({
    password: Shop.owns(Secret, { name, mutate: (secret) => merge(secret, { data: { [key]: btoa('generated') } }) }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf('password') }));
  await fleet.run(release('2', { syncers: syncersOf('pasword') }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.list(Secret, fleet.namespace)).toMatchObject([{ data: { password: btoa('generated') } }]);
});

it.each([
  ['an empty one', () => ''],
  ['a generated one', () => btoa(randomUUID())],
])("asks for approval before a Secret's value is replaced by %s", async (_, value) => {
  const syncersOf = (mutate: Json) => ({ password: Shop.owns(Secret, { name, mutate }) });
  const fleet = await fleetOf(
    1,
    release('1', { syncers: syncersOf(({ data }: Json) => void (data.value ??= btoa('old'))) }),
  );
  await fleet.run(release('2', { syncers: syncersOf(({ data }: Json) => void (data.value = value())) }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.list(Secret, fleet.namespace)).toMatchObject([{ data: { value: btoa('old') } }]);
});

it('asks for approval before a value is generated anew only once, also when the owner is edited', async () => {
  const syncersOf = (length: number) => ({
    password: Shop.owns(Secret, {
      name,
      mutate({ data }) {
        if (atob(data.value ?? '').length < length) data.value = btoa(randomUUID().slice(0, length));
      },
    }),
  });
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf(16) }));
  const before = await admin.list(Secret, fleet.namespace);
  await fleet.run(release('2', { syncers: syncersOf(32) }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  await admin.mergePatch(Shop, { namespace: fleet.namespace, name: 'shop-0' }, { spec: { title: 'edited' } });
  await eventually(async () => expect(conditionOf(await fleet.owner('shop-0'), 'Ready').observedGeneration).toBe(2));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await admin.list(Secret, fleet.namespace)).toEqual(before);
});

it('does not prune what a child still uses while its patch waits for approval', async () => {
  const syncersOf = (version: string) => {
    const settings = Shop.owns(ConfigMap, { name: () => `settings-${version}`, mutate() {} });
    const user = Shop.owns(Secret, {
      needs: { settings },
      name,
      mutate: (secret, { needs }) => void (secret.data = { [version]: btoa(needs.settings.metadata.name) }),
    });
    return { settings, user };
  };
  const fleet = await fleetOf(1, release('1', { syncers: syncersOf('1') }));
  const oldSettings = () => admin.get(ConfigMap, { namespace: fleet.namespace, name: 'settings-1' });
  await fleet.stop();
  await admin.mergePatch(Shop, { namespace: fleet.namespace, name: 'shop-0' }, { spec: { title: 'edited' } });
  await fleet.run(release('2', { syncers: syncersOf('2') }));
  await fleet.reaches('2', { 'awaiting approval': 1 });
  expect(await oldSettings()).toBeDefined();

  await fleet.cli(['approve', shops, '--all']);
  await fleet.reaches('2', { done: 1 });
  expect(await oldSettings()).toBeUndefined();
});

it('does not record a version while a cluster that is down may hold data to delete', async () => {
  const operatorOf = (version: string, isWanted: boolean) => {
    const password = Service.owns(Secret, { cluster: 'edge', name, when: () => isWanted, mutate() {} });
    const controllers = [defineController(Service, { syncers: { password } })];
    return defineOperator({
      name: 'logins',
      version,
      rollout: { maxInFlight: 1 },
      clusters: { edge: {} },
      controllers,
    });
  };
  const key = { namespace: await newNamespace(), name: 'web' };
  const edge = await relayTo(await cluster.user(randomUUID()));
  const options = { namespaces: [key.namespace], clusters: { edge: { kubeConfig: edge.kubeConfig } } };
  const progress = async () => progressOfOwner(await admin.get(Service, key));
  await admin.create(Service, { metadata: key, spec: { type: 'ExternalName', externalName: 'example.com' } });
  const first = await testManager(operatorOf('1', true), options);
  await eventually(async () => expect(await progress()).toMatchObject({ state: 'done' }));
  await first.stop();

  edge.goDown();
  await testManager(operatorOf('2', false), options);
  await eventually(async () => expect(await progress()).not.toMatchObject({ state: 'done', version: '1' }));
  expect(await progress()).toMatchObject({ state: 'in progress', version: '1' });
  edge.comeBack();
  await eventually(async () => expect(await progress()).toMatchObject({ state: 'awaiting approval' }));
  expect(await admin.get(Secret, key)).toBeDefined();
});

it('leaves the migration, external effects and one-off Jobs of a held owner for its turn', async () => {
  const fleet = await fleetOf(2);
  const told = new Set<string>();
  const syncers = {
    ...shopSyncers({ image: 'broken' }),
    announcement: Shop.external({ sync: ({ owner }) => void told.add(owner.metadata.name) }),
    upgrade: Shop.owns(Job, {
      name,
      oncePer: () => '2',
      mutate: (job) =>
        merge(job, {
          spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'a' }] } } },
        }),
    }),
    sign: Shop.owns(ConfigMap, {
      name: ({ owner }) => `${owner.metadata.name}-sign`,
      mutate: (map, { owner }) => void (map.data = { title: owner.spec?.title ?? 'unmigrated' }),
    }),
  };
  await fleet.run(release('2', { syncers, migrate: ({ spec }: Json) => void (spec.title ??= 'migrated') }));
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': 1 });
  const going = await fleet.on('broken');
  const held = fleet.names.find((one) => !going.includes(one));
  expect([...told]).toEqual(going);
  expect((await admin.list(Job, fleet.namespace)).map(({ metadata }) => metadata.name)).toEqual(going);
  expect((await fleet.owner(`${held}`)).spec.title).toBeUndefined();
  expect((await admin.get(ConfigMap, { namespace: fleet.namespace, name: `${held}-sign` })).data.title).toBe(
    'migrated',
  );
});

it('patches no held child on a rollback, although the server has filled in its defaults', async () => {
  const syncersOf = (image: string) => ({
    servers: Shop.owns(DaemonSet, {
      name,
      mutate(set, { owner }) {
        const labels = { shop: owner.metadata.name };
        const template = { metadata: { labels }, spec: { containers: [{ name: 'shop', image }] } };
        set.spec = { selector: { matchLabels: labels }, template };
      },
      ready: isReady,
    }),
  });
  const first = release('1', { syncers: syncersOf('shop:1') });
  const fleet = await fleetOf(2, first);
  await fleet.run(release('2', { syncers: syncersOf('broken') }));
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': 1 });
  const victims = await fleet.on('broken');
  const { newRequests } = await fleet.run(first);
  await fleet.reaches('1', { done: 2 });
  const patches = writes(await newRequests()).filter(({ resource }) => resource === 'daemonsets');
  expect(patches.map(({ name }) => name)).toEqual(victims);
});

it('stops a version that throws at its first owner, and leaves the others Ready', async () => {
  const fleet = await fleetOf(3);
  const settings = Shop.owns(ConfigMap, { name, mutate: (map: Json) => map.no.such.field });
  await fleet.run(release('2', { syncers: { settings } }));
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': 2 });
  const ready = (await fleet.owners()).map((owner) => conditionOf(owner, 'Ready').status);
  expect(ready.sort()).toEqual(['False', 'True', 'True']);
});

it('stages the owners of a built-in kind, under the generated RBAC', async () => {
  const operatorOf = (version: string, hasPassword: boolean) => {
    const password = Service.owns(Secret, { name, when: () => hasPassword, mutate() {} });
    const copy = Service.owns(ConfigMap, {
      name,
      mutate: (map, { owner }) => void (map.data = { annotations: JSON.stringify(owner.metadata.annotations ?? {}) }),
    });
    const controllers = [defineController(Service, { syncers: { password, copy } })];
    return defineOperator({ name: 'logins', version, rollout: { maxInFlight: 1 }, controllers });
  };
  const namespace = await newNamespace();
  const key = { namespace, name: 'web' };
  const options = { namespaces: [namespace] };
  const kubeConfig = await asServiceAccount(operatorOf('1', true), options);
  const reaches = (progress: object) =>
    eventually(async () => expect(progressOfOwner(await admin.get(Service, key))).toMatchObject(progress));
  await admin.create(Service, { metadata: key, spec: { type: 'ExternalName', externalName: 'example.com' } });
  const first = await testManager(operatorOf('1', true), { ...options, kubeConfig });
  await reaches({ state: 'done', version: '1' });
  await first.stop();

  await testManager(operatorOf('2', false), { ...options, kubeConfig });
  await reaches({ state: 'awaiting approval', target: '2' });
  expect(await admin.get(Secret, key)).toBeDefined();
  await runCli(['approve', 'service/web', '-n', namespace, '--kubeconfig', cluster.kubeConfig]);
  await reaches({ state: 'done', version: '2' });
  expect(await admin.get(Secret, key)).toBeUndefined();
  expect((await admin.get(ConfigMap, key)).data.annotations).toBe('{}');
  await expectNothingForbidden(kubeConfig);
});
