import { defineController, defineOperator, defineWebhook, encodeSecret, Pod, Secret, secretValue } from 'kube-syncer';
import { admit } from 'kube-syncer/testing';
import { expect, test } from 'vitest';
import { configurationsFor } from '../../src/webhooks/configurations.js';
import type { Json } from '../helpers/admin.js';

const metadata = { namespace: 'shop', name: 'key' };
const key = { apiVersion: 'v1', kind: 'Secret', metadata, data: encodeSecret({ key: 'correct-battery' }) };
const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'app' }] } };

function editing(edit: (draft: Json, secret: Json) => unknown, object: object = pod) {
  const hook = defineWebhook(Pod, {
    uses: { reads: [Secret] },
    load: (_pod, { get }) => get(Secret, metadata),
    mutate: (draft, { loaded }) => void edit(draft, loaded),
  });
  return admit(defineOperator({ name: 'keys', controllers: [], webhooks: [hook] }), object, { objects: [key] });
}

const injecting = (variableFor: (secret: Json) => Json) =>
  editing(({ spec }, secret) => (spec.containers[0].env = [{ name: 'KEY', ...variableFor(secret) }]));

test('a patch may not hold a value of a Secret that the hook has read, since any caller would get it', async () => {
  await expect(injecting((secret) => ({ value: `Bearer ${secretValue(secret, 'key')}` }))).rejects.toThrow(
    'holds a value of a Secret',
  );
});

test('a patch may hold that value in a key only if the request does', async () => {
  const label = (draft: Json, secret: Json) => (draft.metadata.labels[secretValue(secret, 'key')!] = 'new');
  const labelled = (labels: object) => ({ ...pod, metadata: { ...metadata, labels } });
  for (const object of [pod, labelled({ app: 'shop' })])
    await expect(editing(label, object)).rejects.toThrow('holds a value of a Secret');
  expect((await editing(label, labelled({ 'correct-battery': 'old' }))).allowed).toBe(true);
});

test("a patch may name that Secret and its keys, although they hold a value such as the user's name", async () => {
  const secretKeyRef = { name: 'postgres-login', key: 'postgres-password' };
  const login = { namespace: 'shop', name: secretKeyRef.name };
  const data = encodeSecret({ user: 'postgres', [secretKeyRef.key]: 'correct-battery' });
  const hook = defineWebhook(Pod, {
    uses: { reads: [Secret] },
    load: (_pod, { get }) => get(Secret, login),
    mutate: ({ spec }) => void (spec.containers[0]!.env = [{ name: 'KEY', valueFrom: { secretKeyRef } }]),
  });
  const operator = defineOperator({ name: 'keys', controllers: [], webhooks: [hook] });
  expect((await admit(operator, pod, { objects: [{ ...key, metadata: login, data }] })).allowed).toBe(true);
});

test('a patch may refer to that Secret', async () => {
  const { allowed } = await injecting((secret) => ({
    valueFrom: { secretKeyRef: { name: secret.metadata.name, key: 'key' } },
  }));
  expect(allowed).toBe(true);
});

test("admission of a built-in kind leaves out the operator's namespace and kube-system", () => {
  const controller = defineController(Secret, { syncers: {}, admission: true, validate: () => [] });
  const [configuration]: Json[] = configurationsFor(defineOperator({ name: 'keys', controllers: [controller] }), {
    namespace: 'ops',
  });
  expect(configuration.webhooks[0].namespaceSelector.matchExpressions).toMatchObject([
    { operator: 'NotIn', values: ['ops', 'kube-system'] },
  ]);
});
