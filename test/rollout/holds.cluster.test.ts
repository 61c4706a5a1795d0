import { ConfigMap, Lease, Secret, type Operator } from 'kube-syncer';
import { expect, it } from 'vitest';
import { admin, eventually } from '../helpers/cluster.js';
import { eventsOn } from '../helpers/operator.js';
import { conditionOf, fleetOf, shopModule, shops } from './fleet.js';
import { Shop, shopOperator } from './shop-operator.js';

const one = { maxInFlight: 1 };
const broken = { version: '2', image: 'broken', greeting: 'hi', rollout: one };

/** A fleet in which one owner has the broken image, and the others wait. */
async function stuckFleet(count: number, release: object = {}, options = {}) {
  const fleet = await fleetOf(count);
  const replica = await fleet.run({ ...broken, ...release }, options);
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': count - 1 });
  const [victim = ''] = await fleet.on('broken');
  const [held = '', other = ''] = fleet.names.filter((name) => name !== victim);
  return { ...fleet, replica, victim, held, other, keyOf: (name: string) => ({ namespace: fleet.namespace, name }) };
}

it('lets a harmless version reach all owners with no turn', async () => {
  const fleet = await fleetOf(3);
  await fleet.run({ version: '2', greeting: 'hi' });
  await fleet.reaches('2', { done: 3 });
  const maps = await admin.list(ConfigMap, fleet.namespace);
  expect(maps.filter(({ data }) => data.greeting === 'hi')).toHaveLength(3);
  expect(await admin.get(Lease, { namespace: fleet.namespace, name: 'shops-rollout' })).toBeUndefined();
});

it('gives a held owner its missing children and no patch, and holds neither a new owner nor an edit', async () => {
  const fleet = await stuckFleet(3);
  const { held, other, keyOf, replica } = fleet;
  const owner = await fleet.owner(held);
  expect(conditionOf(owner, 'Ready')).toMatchObject({ status: 'True', message: expect.stringMatching(/version 1$/) });
  expect(conditionOf(owner, 'UpgradeHeld').message).toBe(
    `Version 2 would restart DaemonSet ${fleet.namespace}/${held}. It waits for its turn, with at most 1 at a time`,
  );
  await replica.newRequests();
  replica.manager.resync();
  await fleet.idle();
  const requests = await replica.newRequests();
  expect(requests.filter(({ verb, name }) => verb !== 'get' && name !== 'shops')).toEqual([]);

  await admin.delete(Secret, keyOf(held));
  await eventually(async () => expect(await admin.get(Secret, keyOf(held))).toBeDefined());
  await admin.mergePatch(Shop, keyOf(held), { metadata: { labels: { chart: '2' } } });
  await admin.mergePatch(Shop, keyOf(other), { spec: { title: 'Edited' } });
  await fleet.add('new');
  await fleet.reaches('2', { 'in progress': 3, 'awaiting its turn': 1 });
  expect((await admin.get(ConfigMap, keyOf(held))).data.greeting).toBe('hello');
  expect((await admin.get(ConfigMap, keyOf(other))).data.title).toBe('Edited');
  expect(await fleet.on('shop:1')).toEqual([held]);

  // All three are repaired although only one of them has a turn.
  await fleet.run({ version: '1', rollout: one });
  await fleet.reaches('1', { done: 4 });
  expect(await fleet.on('shop:1')).toHaveLength(4);
});

it('halts with a warning and a metric that name the owner, and goes on once that is deleted', async () => {
  const rollout = { ...one, progressDeadlineMs: 200 };
  const fleet = await stuckFleet(3, { rollout }, { metricsAddress: '127.0.0.1:0' });
  const { victim, held, namespace, replica } = fleet;
  const metrics = async () => (await fetch(`http://127.0.0.1:${replica.ports.metrics}/metrics`)).text();
  await eventually(async () =>
    expect(conditionOf(await fleet.owner(held), 'UpgradeHeld').reason).toBe('RolloutHalted'),
  );
  await fleet.idle();
  const warnings = (await eventsOn(await fleet.owner(victim))).filter(({ reason }) => reason === 'RolloutHalted');
  expect(warnings).toMatchObject([
    { type: 'Warning', message: expect.stringContaining(`since Shop ${namespace}/${victim} has not recovered`) },
  ]);
  expect(await metrics()).toContain(`kube_syncer_rollout_halted{controller="shop",owner="${namespace}/${victim}"} 1`);
  expect(await metrics()).toContain('kube_syncer_owners{controller="shop",state="held"} 2');
  const { stdout } = await fleet.cli(['status', shops]);
  expect(stdout).toContain('upgrade from 1 to 2: awaiting its turn');
  expect(stdout.trimEnd().split('\n').slice(-2)).toEqual([
    'Version 2: 1 in progress, 2 awaiting its turn',
    `The rollout is halted until ${namespace}/${victim} can recover`,
  ]);

  await admin.delete(Shop, fleet.keyOf(victim));
  await fleet.reaches('2', { 'in progress': 1, 'awaiting its turn': 1 });
  expect(await metrics()).not.toContain(`${namespace}/${victim}"`);
});

it('ends the turn of an owner that was deleted while no replica ran', async () => {
  const fleet = await stuckFleet(2);
  await fleet.stop();
  await admin.delete(Shop, fleet.keyOf(fleet.victim));
  await fleet.run({ version: '3', image: 'shop:3', rollout: one });
  await fleet.reaches('3', { done: 1 });
});

it('waits for the pods of an operator that declares no readiness', async () => {
  const fleet = await stuckFleet(2, { isCareless: true });
  expect(conditionOf(await fleet.owner(fleet.victim), 'Ready').status).toBe('True');
  expect(await fleet.on('broken')).toEqual([fleet.victim]);
});

it('is not blocked by owners that were unready already', async () => {
  const fleet = await fleetOf(4);
  await Promise.all(['shop-0', 'shop-1'].map(fleet.nodes.crash));
  await fleet.run({ version: '2', image: 'shop:2', rollout: one });
  await fleet.reaches('2', { done: 2, 'in progress': 2 });
  expect(await fleet.on('shop:2')).toHaveLength(4);
});

it('gives a paused owner no turn, and stages it once it is resumed', async () => {
  const fleet = await fleetOf(2);
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  const pause = (value: string | null) =>
    admin.mergePatch(Shop, key, { metadata: { annotations: { 'kube-syncer.dev/paused': value } } });
  await pause('true');
  await fleet.run(broken);
  await fleet.reaches('2', { elsewhere: 1, 'in progress': 1 });
  await pause(null);
  await fleet.reaches('2', { 'awaiting its turn': 1, 'in progress': 1 });
  expect(await fleet.on('broken')).toEqual(['shop-1']);
});

it('deletes data only for the owner and the version that were approved, and lets an edit do all else', async () => {
  const fleet = await fleetOf(3);
  const { namespace } = fleet;
  const withData = async () => (await admin.list(Secret, namespace)).map(({ metadata }) => metadata.name);
  await fleet.run({ version: '2', hasTypo: true });
  await fleet.reaches('2', { 'awaiting approval': 3 });
  await admin.mergePatch(Shop, { namespace, name: 'shop-1' }, { spec: { title: 'Edited' } });
  await eventually(async () =>
    expect((await admin.get(ConfigMap, { namespace, name: 'shop-1' })).data.title).toBe('Edited'),
  );

  expect(await fleet.cli(['approve', `${shops}/shop-0`])).toMatchObject({
    code: 0,
    stdout: `Shop ${namespace}/shop-0: version 2 may delete PersistentVolumeClaim ${namespace}/shop-0, delete Secret ${namespace}/shop-0\n`,
  });
  await fleet.reaches('2', { done: 1, 'awaiting approval': 2 });
  expect(await withData()).toEqual(['shop-1', 'shop-2']);

  await fleet.stop();
  const [again, vague] = await Promise.all([fleet.cli(['approve', `${shops}/shop-0`]), fleet.cli(['approve', shops])]);
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('is not waiting for approval') });
  expect(vague).toMatchObject({ code: 2, stderr: expect.stringContaining(`or pass ${shops} --all`) });
  expect((await fleet.cli(['approve', shops, '--all'])).stderr).toContain('2 owners approved');
  await fleet.run({ version: '3', hasTypo: true });
  await fleet.reaches('3', { done: 1, 'awaiting approval': 2 });
  expect(await withData()).toEqual(['shop-1', 'shop-2']);
});

it("needs no approval for an owner's own edit once the version is recorded", async () => {
  const fleet = await fleetOf(1);
  const key = { namespace: fleet.namespace, name: 'shop-0' };
  await admin.mergePatch(Shop, key, { spec: { stored: false } });
  await eventually(async () => expect(await admin.get(Secret, key)).toBeUndefined());
});

it('stages a version again after a release without rollouts has undone it', async () => {
  const fleet = await fleetOf(3);
  const unstaged: Operator = { ...shopOperator({ version: '0', image: 'shop:0' }), rollout: undefined };
  await fleet.run(unstaged);
  await eventually(async () => {
    const ready = (await fleet.owners()).map((owner) => conditionOf(owner, 'Ready').message);
    expect([await fleet.on('shop:0'), ready]).toEqual([fleet.names, Array(3).fill('Every syncer is done')]);
  });
  await fleet.run({ ...broken, version: '1' });
  await fleet.reaches('1', { 'in progress': 1, 'awaiting its turn': 2 });
  expect(await fleet.on('broken')).toHaveLength(1);

  await fleet.run(unstaged);
  await eventually(async () =>
    expect((await fleet.owners()).filter((one) => conditionOf(one, 'UpgradeHeld'))).toEqual([]),
  );
});

it('shows the staging in a plan, and keeps sync from getting round it', async () => {
  const fleet = await fleetOf(2);
  await fleet.stop();
  const { namespace, cli } = fleet;
  await admin.mergePatch(Shop, { namespace, name: 'shop-1' }, { spec: { stored: false } });
  await fleet.run({ version: '1' });
  await eventually(async () => expect(await admin.list(Secret, namespace)).toHaveLength(1));
  await fleet.idle();
  await fleet.stop();

  const release = { version: '2', image: 'shop:2', hasTypo: true };
  const [plan, sync] = await Promise.all([cli(['plan', shopModule], release), cli(['sync', shopModule], release)]);
  expect(plan.stdout).toContain(`# rollout: is held, and needs approval to delete`);
  expect(plan.stdout).toContain('# rollout: waits for its turn');
  expect(plan.stdout).toContain('Rollout: 0 at once, 1 in turns of 2, 1 only after approval to delete data.');
  expect(sync.code).toBe(1);
  expect(sync.stderr).toMatch(/shop-0: .* is at version 1, so it needs approval to delete/);
  expect(sync.stderr).toMatch(/shop-1: .* wait for its turn; --ignore-rollout/);
  expect(await fleet.on('shop:1')).toHaveLength(2);

  await cli(['sync', shopModule, '--ignore-rollout'], release);
  expect(await fleet.on('shop:2')).toHaveLength(2);
});
