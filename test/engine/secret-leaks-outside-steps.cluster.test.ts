import { ConfigMap, defineController, defineOperator, encodeSecret, Secret, secretValue } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { Cache } from '../helpers/cache-operator.js';
import { folderWith, runCli, startCli } from '../helpers/cli.js';
import { admin, cluster, eventually, newNamespace, type Json } from '../helpers/cluster.js';
import { leaksIn, markers } from '../helpers/markers.js';
import { testEngine, testManager } from '../helpers/operator.js';
import { cacheWithEngine } from '../helpers/passes.js';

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

describe('the command line', () => {
  async function argumentsFor(controller: string) {
    const namespace = await newNamespace();
    await admin.create(Secret, { metadata: { namespace, name: 'main' }, data: encodeSecret({ key: markers.long }) });
    const module = `import { ConfigMap, defineController, defineOperator, Secret, secretValue } from 'kube-syncer';
      // The second line ends as a frame of a stack does.
      const messageFor = (key) => 'cannot use ' + key + '\\ncat /dump | psql db://app:' + key + '@db:5432';
      const fail = (secret) => { throw new RangeError(messageFor(secretValue(secret, 'key'))); };
      export default defineOperator({ name: 'leaky', controllers: [defineController(Secret, ${controller})] });`;
    const folder = folderWith({ 'operator.ts': module });
    return [`${folder}/operator.ts`, '--kubeconfig', await cluster.user(namespace), '-n', namespace];
  }

  it.each(['plan', 'sync'])("masks a filter's error in %s", async (command) => {
    const result = await runCli([command, ...(await argumentsFor('{ filter: fail, syncers: {} }'))]);
    expect([result.stderr, leaksIn(result)]).toEqual([expect.stringContaining('cannot use ***'), []]);
  });

  it('logs the type and place of a rejection that nothing awaits, and not its message', async () => {
    const controller = '{ reconcile: ({ object }) => void Promise.resolve(object).then(fail) }';
    const operator = startCli(['run', ...(await argumentsFor(controller))]);
    await operator.waitFor(/RangeError.*operator\.ts:\d.*nothing awaited/);
    expect(leaksIn(operator.output)).toEqual([]);
  });

  it.each([
    ['run', 'an exception', 'setTimeout(() => fail(owner))'],
    ['sync', 'a rejection', 'Promise.resolve(owner).then(fail)'],
  ])('ends %s with only the type and place of %s that nothing catches', async (command, _what, code) => {
    const step = `Secret.external({ sync: ({ owner }) => new Promise(() => ${code}) })`;
    const result = await runCli([command, ...(await argumentsFor(`{ syncers: { step: ${step} } }`))]);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/RangeError.*\n.*operator\.ts:\d/) });
    expect(leaksIn(result)).toEqual([]);
  });
});

it.each(['root:', 'admin:', 'user12:'])('masks in a plan a value that is base64-encoded behind %s', async (prefix) => {
  const { engine, owner, controllerOf } = await cacheWithEngine();
  const login = Cache.reads(Secret, { name: () => 'login' });
  const header = Cache.owns(ConfigMap, {
    needs: { login },
    name: () => 'header',
    mutate: (map, { needs }) => void (map.data.auth = btoa(prefix + secretValue(needs.login, 'password'))),
  });
  const { changes } = await engine.plan(controllerOf({ header }), owner);
  const [start] = (changes[0]?.after as Json).data.auth.split('***');
  // The groups of four characters that straddle an end of the value can stay.
  expect(start.length).toBeLessThanOrEqual(Math.ceil(prefix.length / 3) * 4);
  expect((changes[0]?.after as Json).data.auth).toMatch(/\*\*\*.{0,4}$/);
});
