import {
  ApiError,
  ConfigMap,
  defineConversion,
  defineKind,
  defineOperator,
  encodeSecret,
  merge,
  parseManifests,
  Secret,
  secretValue,
} from 'kube-syncer';
import { render } from 'kube-syncer/testing';
import { expect, test } from 'vitest';
import { admin, type Json } from '../helpers/cluster.js';
import { controllerOf, failureOf, operatorOf, Sketch, workbench } from '../helpers/workbench.js';

const url = 'postgres://app:493817260554@db';

/** An owner whose pass reads a Secret. */
async function withLogin(spec: Json = {}) {
  const bench = await workbench(spec);
  await admin.create(Secret, { metadata: { namespace: bench.namespace, name: 'login' }, stringData: { url } });
  const needs = { login: Sketch.reads(Secret, { name: () => 'login' }) };
  const failureWith = (syncer: Json) => failureOf(bench.sync(controllerOf({ syncer })));
  return { ...bench, needs, failureWith };
}

test("a mask does not tell a tenant which guess of a Secret's next character is right", async () => {
  const guesses = [...'0123456789'].map((digit) => `://app:${digit}`).join(' ');
  const { needs, failureWith } = await withLogin({ team: guesses });
  const mutate = (map: Json, { owner }: Json) => void (map.metadata.labels.team = owner.spec.team);
  expect((await failureWith(Sketch.owns(ConfigMap, { needs, name: () => 'a', mutate }))).message).toContain(guesses);
});

test.each([
  ['a part of it', url.slice(0, 20), url.slice(5)],
  ['all of it', url, url],
])('a value stays masked when the owner holds %s', async (_what, guess, quoted) => {
  const { needs, failureWith } = await withLogin({ guess });
  const { message } = await failureWith(Sketch.external({ needs, sync: () => expect.fail(`cannot reach ${quoted}`) }));
  expect(message).toMatch(/cannot reach \*\*\*$/);
});

test("oncePer refuses a Secret's value, whose hash would be stored on the owner", async () => {
  const { needs, failureWith } = await withLogin();
  const oncePer = ({ needs }: Json) => secretValue(needs.login, 'url');
  expect((await failureWith(Sketch.external({ needs, oncePer, sync() {} }))).message).toContain(
    "must not give a Secret's value",
  );
});

test('a refusal that a retry can help stays so when it is masked', async () => {
  const { needs, failureWith } = await withLogin();
  const denial = new ApiError('a policy denied the request', { code: 422, reason: 'Invalid', retryable: true });
  expect((await failureWith(Sketch.external({ needs, sync: () => Promise.reject(denial) }))).retryable).toBe(true);
});

test.each(['password:correct-battery', '- password: correct-battery'])(
  'a plan masks a Secret whose stringData is "%s"',
  async (slip) => {
    const { engine, owner } = await workbench();
    const objects = () =>
      parseManifests(`apiVersion: v1\nkind: Secret\nmetadata: { name: a }\nstringData:\n  ${slip}\n`);
    const plan = await engine
      .plan(controllerOf({ app: Sketch.applies({ kinds: [Secret], objects }) }), owner)
      .catch(String);
    expect(JSON.stringify(plan)).toMatch(/^(?!.*correct-battery).*stringData/);
  },
);

test.each(['stringdata:\n  password: correct-battery', 'stringData:\npassword: correct-battery'])(
  'a rendering masks a value that is misplaced in a Secret, as in %j',
  async (slip) => {
    const objects = () => parseManifests(`apiVersion: v1\nkind: Secret\nmetadata: { name: a }\ntype: Opaque\n${slip}`);
    const operator = operatorOf(controllerOf({ app: Sketch.applies({ kinds: [Secret], objects }) }));
    const { masked } = await render(operator, [
      { apiVersion: Sketch.apiVersion, kind: 'Sketch', metadata: { name: 'a' } },
    ]);
    expect(JSON.stringify(masked())).toMatch(/"type":"Opaque".*"password":"\*\*\*"/);
  },
);

test.each([
  'stringData: {password:correct-battery: }',
  '  stringData: { password: correct-battery }',
  '  stringData:\n  password: correct-battery',
  '  labels:\n    stringData: { password: correct-battery }',
  '  annotations:\n    stringData: { password: correct-battery }',
])('a plan masks the value in a manifest that ends in %j', async (slip) => {
  const { engine, owner } = await workbench();
  const [manifest] = parseManifests(`apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n${slip}`);
  const login = Sketch.owns(Secret, { name: () => 'a', mutate: (draft: Json) => merge(draft, manifest) });
  const plan = await engine.plan(controllerOf({ login }), owner).catch(String);
  expect(JSON.stringify(plan)).toMatch(/^(?!.*correct-battery).*stringData.*\*\*\*/);
});

test('a rendering masks what several owners have copied into one object', async () => {
  const login = Sketch.reads(Secret, { name: ({ owner }: Json) => owner.metadata.name });
  const mutate = (map: Json, { owner, needs }: Json) =>
    void (map.data[owner.metadata.name] = secretValue(needs.login, 'password'));
  const given = Object.entries({ a: 'correct-horse', b: 'battery-staple' }).flatMap(([name, password]) => [
    { apiVersion: Sketch.apiVersion, kind: 'Sketch', metadata: { name } },
    { apiVersion: 'v1', kind: 'Secret', metadata: { name }, data: encodeSecret({ password }) },
  ]);
  const operator = operatorOf(
    controllerOf({ users: Sketch.patches(ConfigMap, { needs: { login }, name: () => 'users', mutate }) }),
  );
  const { masked } = await render(operator, [
    ...given,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'users' } },
  ]);
  expect(masked()).toMatchObject([{ data: { a: '***', b: '***' } }]);
});

test("a rendering masks the values in the engine's own annotations", async () => {
  const gateIn = (version: string, properties: Json): Json =>
    defineKind({
      apiVersion: `example.com/${version}`,
      kind: 'Gate',
      plural: 'gates',
      schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
    });
  const tokens = { type: 'array', items: { type: 'string' }, 'x-kubernetes-list-type': 'set' };
  const [OldGate, Gate] = [gateIn('v1', { tokens, admin: { type: 'string' } }), gateIn('v2', { tokens })];
  const keep = ({ spec }: Json) => ({ spec: { tokens: spec.tokens } });
  const login = Sketch.reads(Secret, { name: () => 'login' });
  const mutate = (gate: Json, { needs }: Json) =>
    merge(gate, { spec: { tokens: secretValue(needs.login, 'tokens')!.split(',') } });
  const operator = defineOperator({
    name: 'gates',
    controllers: [controllerOf({ gate: Sketch.patches(Gate, { needs: { login }, name: () => 'a', mutate }) })],
    conversions: [defineConversion(OldGate, Gate, { up: keep, down: keep })],
  });
  const stringData = { tokens: 'correct-horse,battery-staple', word: 'spec' };
  const { masked } = await render(operator, [
    { apiVersion: Sketch.apiVersion, kind: 'Sketch', metadata: { name: 'a' } },
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData },
    { apiVersion: OldGate.apiVersion, kind: 'Gate', metadata: { name: 'a' }, spec: { admin: 'correct-horse' } },
  ]);
  expect(Object.values(masked()[0]!.metadata.annotations!)).toEqual([
    expect.stringContaining('"full":"***"'),
    '{"spec":{"tokens":["***","***"]}}',
  ]);
});
