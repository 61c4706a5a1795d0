import { ConfigMap, defineController, defineOperator, encodeSecret, Secret, secretValue } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { Cache } from '../support/cache-operator.js';
import { admin, eventually, newNamespace, type Json } from '../support/cluster.js';
import { leaksIn, markers } from '../support/markers.js';
import { testEngine, testManager } from '../support/operator.js';
import { cacheWithEngine } from '../support/passes.js';

it('masks in a plan the values of a Secret that is only pruned', async () => {
  const { sync, owner, controllerOf } = await cacheWithEngine();
  const syncersFor = (isWanted: boolean) => {
    const secret = Cache.owns(Secret, {
      when: () => isWanted,
      name: () => 'generated',
      mutate: (draft) => void (draft.data = encodeSecret({ password: markers.long })),
    });
    const address = Cache.owns(ConfigMap, {
      needs: { secret },
      when: () => isWanted,
      name: () => 'address',
      mutate: (map, { needs }: Json) => void (map.data.url = `db://u:${secretValue(needs.secret, 'password')}@host`),
    });
    return { secret, address };
  };
  await sync(syncersFor(true));
  const plan = await (await testEngine()).engine.plan(controllerOf(syncersFor(false)), owner);
  expect([plan.changes.length, leaksIn(plan)]).toEqual([2, []]);
});

describe('a filter that throws on a Secret does not get it logged', () => {
  function filter(secret: Json) {
    const password = secretValue(secret, 'password');
    if (password) throw new Error(`cannot use ${password}`);
    return true;
  }
  const plain = defineController(Secret, {
    filter,
    uses: { owns: [ConfigMap] },
    async reconcile({ object, createOrPatch }) {
      if (object) await createOrPatch(ConfigMap, { name: 'child', owner: object, mutate() {} });
    },
  });
  const child = Secret.owns(ConfigMap, { name: () => 'child', mutate() {} });

  it.each([
    ['a controller of syncers', defineController(Secret, { filter, syncers: { child } })],
    ['a plain controller', plain],
  ])("in %s, at its own change or at its child's", async (_which, controller) => {
    const namespace = await newNamespace();
    const secret = await admin.create(Secret, { metadata: { namespace, name: 'main' } });
    const operator = defineOperator({ name: 'test-operator', controllers: [controller] });
    const { logs } = await testManager(operator, { namespaces: [namespace] });
    const errors = () => logs.filter(({ level }) => level === 'error').length;
    await eventually(async () => expect(await admin.get(ConfigMap, { namespace, name: 'child' })).toBeDefined());

    await admin.mergePatch(Secret, secret.metadata, { data: encodeSecret({ password: markers.long }) });
    await eventually(() => expect(errors()).toBeGreaterThan(0));
    const before = errors();
    await admin.mergePatch(ConfigMap, { namespace, name: 'child' }, { data: { edited: 'yes' } });
    await eventually(() => expect(errors()).toBeGreaterThan(before));
    expect(leaksIn(logs)).toEqual([]);
  });
});
