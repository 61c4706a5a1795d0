import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { CustomResourceDefinition, defineController, defineKind, defineOperator } from 'kube-syncer';
import { installCrds, serveWebhooks } from 'kube-syncer/testing';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Client } from '../../src/client/client.js';
import { crdChanges, refuseDataLoss } from '../../src/manifests/crd-check.js';
import { manifestsFor } from '../../src/manifests/manifests.js';
import { queues } from '../conversion/queues.js';
import { folderWith, runCli } from '../helpers/cli.js';
import { admin, cluster, eventually, kubectl, newNamespace, type Json } from '../helpers/cluster.js';

const object = (properties: Json, more = {}): Json => ({ type: 'object', properties, ...more });
const text = { type: 'string' };
const keep = { 'x-kubernetes-preserve-unknown-fields': true };
const { kubeConfig } = cluster;

/** Installs a kind of the test's own with one stored object if given a spec, and gives ways to make later versions of it. */
async function installed(fields: Json, spec?: object) {
  const group = `x${randomUUID().slice(0, 8)}.crd-check.example.com`;
  const kindOf = (properties: Json, version = 'v1') => ({
    apiVersion: `${group}/${version}`,
    kind: 'Thing',
    plural: 'things',
    schema: object({ spec: object(properties) }),
  });
  const operatorOf = (properties: Json, version?: string) =>
    defineOperator({
      name: 'things',
      controllers: [defineController(defineKind(kindOf(properties, version)), { reconcile() {} })],
    });
  const crdOf = (properties: Json, version?: string): Json => manifestsFor(operatorOf(properties, version))[0];
  await installCrds(operatorOf(fields), { kubeConfig });
  const key = { namespace: await newNamespace(), name: 'one' };
  const Thing = { ...kindOf(fields), namespaced: true };
  if (spec) await admin.create(Thing, { metadata: key, spec });
  const live = await admin.get(CustomResourceDefinition, { name: `things.${group}` });
  return { kindOf, operatorOf, crdOf, key, live, storedSpec: async () => (await admin.get(Thing, key)).spec };
}

async function connect(config = kubeConfig) {
  const client = await Client.connect({ kubeConfig: config, fieldManager: 'test' });
  onTestFinished(() => client.close());
  return client;
}

it('foretells exactly the fields that the server erases, and installs such a CRD only by force', async () => {
  const before = {
    gone: text,
    users: { type: 'array', items: object({ name: text, role: text }) },
    free: object({}, keep),
    openList: { type: 'array', items: object({}), ...keep },
    map: { type: 'object', additionalProperties: text },
    retyped: object({ inner: text }),
    opened: object({ inner: text }),
    maybe: { ...text, nullable: true },
  };
  const after = {
    users: { type: 'array', items: object({ name: text }) },
    free: object({ listed: object({ known: text }) }),
    openList: { type: 'array', items: object({}) },
    map: object({ a: text }),
    retyped: text,
    opened: object({}, keep),
    maybe: text,
  };
  const { operatorOf, crdOf, key, live, storedSpec } = await installed(before, {
    gone: 'x',
    users: [{ name: 'a' }, { name: 'b', role: 'x' }],
    free: { listed: { known: 'a', unknown: 'x' }, unlisted: 'x' },
    openList: [{ extra: 'x' }],
    map: { a: 'a', b: 'x' },
    retyped: { inner: 'x' },
    opened: { inner: 'a' },
    maybe: null,
  });

  const erased = (await crdChanges(await connect(), live, crdOf(after))).filter(({ effect }) => effect === 'erased');
  expect(erased.flatMap(({ objects }) => objects.flatMap(({ paths }) => paths)).sort()).toEqual([
    'spec.free.listed.unknown',
    'spec.free.unlisted',
    'spec.gone',
    'spec.map.b',
    'spec.maybe',
    'spec.openList[0].extra',
    'spec.retyped.inner',
    'spec.users[1].role',
  ]);

  await expect(installCrds(operatorOf(after), { kubeConfig })).rejects.toThrow(
    `spec.gone is removed, and is set in ${key.namespace}/one`,
  );
  expect((await admin.get(CustomResourceDefinition, live.metadata)).spec).toEqual(live.spec);

  await installCrds(operatorOf(after), { kubeConfig, force: true });
  await eventually(async () =>
    expect(await storedSpec()).toEqual({
      users: [{ name: 'a' }, { name: 'b' }],
      free: { listed: { known: 'a' } },
      openList: [{}],
      map: { a: 'a' },
      retyped: {},
      opened: { inner: 'a' },
    }),
  );
});

it('removes a field that nothing sets, unless the objects cannot be listed', async () => {
  const { operatorOf, crdOf, key, live } = await installed({ used: text, unused: text }, { used: 'a' });
  await admin.create(`/api/v1/namespaces/${key.namespace}/serviceaccounts`, { metadata: { name: 'nobody' } });
  const nobody = await connect(await cluster.serviceAccount(key.namespace, 'nobody'));
  await expect(refuseDataLoss(nobody, live, crdOf({ used: text }))).rejects.toThrow('could not be checked');
  expect(await installCrds(operatorOf({ used: text }), { kubeConfig })).toMatchObject([{ operation: 'updated' }]);
});

it('takes a new version for the same, although the server has dropped the empty keywords of its schema', async () => {
  const fields = { size: { ...text, nullable: false }, extra: object({}, { required: [] }) };
  const { operatorOf } = await installed(fields);
  const defaulted = { ...fields, size: { ...text, default: '' } };
  await expect(installCrds(operatorOf(defaulted, 'v2'), { kubeConfig })).rejects.toThrow('whose schema differs');
  expect(await installCrds(operatorOf(fields, 'v2'), { kubeConfig })).toMatchObject([{ operation: 'updated' }]);
});

/** A server-side apply. It also creates an object without the 2 s that a new CRD makes a create wait. */
function apply({ apiVersion, kind, plural }: Json, metadata: Json, spec: object) {
  const path = `/apis/${apiVersion}/namespaces/${metadata.namespace}/${plural}/${metadata.name}?fieldManager=git`;
  return admin.request('PATCH', path, { apiVersion, kind, metadata, spec }, 'application/apply-patch+yaml');
}

it('keeps a later field when a client writes in an old version that is still served', async () => {
  const key = { namespace: await newNamespace(), name: 'one' };
  async function release(version: string, fields: Json) {
    const apiVersion = `${key.namespace}.crd-check.example.com/${version}`;
    const kind = defineKind({ apiVersion, kind: 'Thing', plural: 'things', schema: object({ spec: object(fields) }) });
    const controllers = [defineController(kind, { syncers: {} })];
    await installCrds(defineOperator({ name: 'things', controllers }), { kubeConfig });
    return kind;
  }
  const V1 = await release('v1', { size: text });
  await release('v2', { size: text });
  const V2 = await release('v2', { size: text, tier: text });
  await eventually(() => apply(V2, key, { size: 'a', tier: 'gold' }));
  await admin.mergePatch(V1, key, { spec: { size: 'b' } });
  expect((await admin.get(V2, key)).spec).toEqual({ size: 'b', tier: 'gold' });
});

describe('a served conversion', () => {
  const group = `x${randomUUID().slice(0, 8)}.crd-check.example.com`;
  const { V1, V1beta1, V1alpha1, chained } = queues(group);
  const crd = { name: `queues.${group}` };
  let namespace: string;
  beforeAll(async () => {
    namespace = await newNamespace();
    const served = await serveWebhooks(chained, { kubeConfig, namespace, namespaces: [namespace] });
    return async () => {
      await admin.delete(CustomResourceDefinition, crd);
      await served.stop();
    };
  });

  it('lets a server-side apply move from one version to another', async () => {
    const key = { namespace, name: 'moved' };
    await eventually(() => apply(V1alpha1, key, { count: '2' }));
    await apply(V1beta1, key, { size: 3, topics: [{ name: 'mail' }] });
    await apply(V1, key, { replicas: 4 });
    const { metadata, spec } = await admin.get(V1, key);
    expect([spec, metadata.annotations]).toEqual([{ replicas: 4 }, undefined]);
  });

  it('keeps every digit of a hidden integer, and the fields beside it', async () => {
    const { versions } = (await admin.get(CustomResourceDefinition, crd)).spec;
    const { schema } = versions.find(({ name }: Json) => name === 'v1beta1');
    schema.openAPIV3Schema.properties.spec.properties.id = { type: 'integer' };
    await admin.mergePatch(CustomResourceDefinition, crd, { spec: { versions } });

    const path = `/apis/${V1beta1.apiVersion}/namespaces/${namespace}/queues/large`;
    const oldOnly = '"id":9007199254740993,"legacy":"x"';
    await eventually(() => apply(V1beta1, { namespace, name: 'large' }, { id: 1 }));
    const input = JSON.stringify(await admin.get(path)).replace('"id":1', oldOnly);
    await kubectl(['replace', '--validate=false', '--raw', path, '-f', '-'], { input });
    expect(await kubectl(['get', '--raw', path])).toContain(oldOnly);
  });

  it('keeps the fields of a later CRD, which a rollback of the image leaves installed', async () => {
    const { versions } = (await admin.get(CustomResourceDefinition, crd)).spec;
    const { properties } = versions.find(({ storage }: Json) => storage).schema.openAPIV3Schema.properties.spec;
    properties.zone = properties.topics.items.properties.zone = text;
    await admin.mergePatch(CustomResourceDefinition, crd, { spec: { versions } });

    const key = { namespace, name: 'later' };
    const spec = { replicas: 2, zone: 'a', topics: [{ name: 'mail', zone: 'b' }] };
    await eventually(() => apply(V1, key, spec));
    await admin.mergePatch(V1beta1, key, { spec: { size: 3 } });
    await admin.mergePatch(V1alpha1, key, { spec: { count: '4' } });
    expect((await admin.get(V1, key)).spec).toEqual({ ...spec, replicas: 4 });

    // The operator cannot tell a later field from a forged one, so it is the server that drops the latter.
    const annotations = { 'kube-syncer.dev/only-in-v1': '[{"path":["spec","forged"],"full":1}]' };
    await admin.mergePatch(V1beta1, key, { metadata: { annotations } });
    expect((await admin.get(V1, key)).spec).not.toHaveProperty('forged');
  });
});

it('names the objects that a first conversion would store in another version', async () => {
  const { V1beta1, first, second } = queues(`x${randomUUID().slice(0, 8)}.crd-check.example.com`);
  await installCrds(first, { kubeConfig });
  const key = { namespace: await newNamespace(), name: 'jobs' };
  await admin.create(V1beta1, { metadata: key, spec: { size: 1 } });
  const [wanted]: Json[] = manifestsFor(second, { only: 'crds' });
  const live = await admin.get(CustomResourceDefinition, wanted.metadata);
  expect(await crdChanges(await connect(), live, wanted)).toMatchObject([
    { version: 'v1beta1', effect: 'migrated', objects: [key] },
  ]);
});

it('has plan name each change with its objects, and never a stored value', async () => {
  const size = { type: 'integer' };
  const { kindOf, key } = await installed({ costCentre: text, size }, { costCentre: 'four-four-seven', size: 9 });
  const plan = (kind: object, ...flags: string[]) => {
    const source = `import { defineController, defineKind, defineOperator } from 'kube-syncer';
      const Thing = defineKind(${JSON.stringify(kind)});
      export default defineOperator({ name: 'things', controllers: [defineController(Thing, { reconcile() {} })] });`;
    return runCli(['plan', join(folderWith({ 'op.mjs': source }), 'op.mjs'), '--kubeconfig', kubeConfig, ...flags]);
  };
  const [lossy, stricter, moved] = await Promise.all([
    plan(kindOf({ size })),
    plan(kindOf({ costCentre: text, size: { ...size, maximum: 5 } })),
    plan(kindOf({ costCentre: text, size, team: text }, 'v2'), '-o', 'json'),
  ]);

  expect(lossy).toMatchObject({ code: 2, stderr: expect.stringContaining('--force-crds') });
  expect(lossy.stdout).toContain(
    `# v1: spec.costCentre is removed; 1 stored object would lose data:\n#   ${key.namespace}/one\n`,
  );
  expect(lossy.stdout + lossy.stderr).not.toContain('four-four-seven');
  expect(stricter).toMatchObject({ code: 1, stdout: expect.stringContaining('the operator stops syncing') });
  expect(moved.code).toBe(2);
  expect(JSON.parse(moved.stdout).crds).toMatchObject([
    {
      changes: [{ version: 'v1', effect: 'unserved', objects: [key] }],
      refused: expect.stringContaining('defineConversion'),
    },
  ]);
});
