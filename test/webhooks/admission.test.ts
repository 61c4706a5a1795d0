import { ConfigMap, defineController, defineOperator, defineWebhook, Pod, Secret } from 'kube-syncer';
import type { Webhook } from 'kube-syncer';
import { admit, FakeClock } from 'kube-syncer/testing';
import { describe, expect, it } from 'vitest';
import { PreviewStore } from '../../src/engine/stores/preview-store.js';
import { manifestsFor } from '../../src/manifests/manifests.js';
import { loggerFrom } from '../../src/support/logger.js';
import { admit as runHook } from '../../src/webhooks/admission.js';
import { hooksOf } from '../../src/webhooks/configurations.js';
import { queues } from '../conversion/queues.js';
import type { Json } from '../helpers/admin.js';

const { V1, V1beta1, first, second } = queues();
const withHooks = (...webhooks: Webhook[]) => defineOperator({ name: 'hooks', controllers: [], webhooks });
const objectOf = ({ apiVersion, kind }: Json, content: object, metadata = {}): Json => ({
  ...{ apiVersion, kind, metadata: { name: 'one', namespace: 'shop', ...metadata } },
  ...content,
});
const queue = (spec: object, metadata = {}) => objectOf(V1, { spec }, metadata);

describe("a controller's admission", () => {
  it('gives every fault, and shows the hook the old object', async () => {
    const { faults } = await admit(second, queue({ replicas: 10 }), { old: queue({ tier: 'gold' }) });
    expect(faults.map(({ path }) => path.join('.'))).toEqual(['spec.replicas', 'spec.tier']);
  });

  it('judges an older version after converting it', async () => {
    expect(await admit(second, objectOf(V1beta1, { spec: { size: 10 } }))).toMatchObject({ allowed: false });
  });

  it('never refuses an update that leaves the spec alone', async () => {
    const old = queue({ replicas: 10 }, { finalizers: ['a.io/b'] });
    expect(await admit(second, queue({ replicas: 10 }, { labels: { a: 'b' } }), { old })).toMatchObject({
      allowed: true,
    });
  });

  it('runs migrate and defaults first, as a pass does, and stores nothing of them', async () => {
    const controller = defineController(V1, {
      syncers: {},
      admission: true,
      migrate: (owner) => void (owner.spec.notes = 'migrated'),
      defaults: (owner) => void (owner.spec.tier ??= 'silver'),
      validate: ({ spec }) => [{ path: [], message: `${spec.notes} ${spec.tier}` }],
    });
    const { faults, object } = await admit({ name: 'queues', controllers: [controller] }, queue({ replicas: 1 }));
    expect([faults[0]?.message, object['spec']]).toEqual(['migrated silver', { replicas: 1 }]);
  });

  it("lets through what the controller's filter leaves out", async () => {
    const validate = () => [{ path: [], message: 'no' }];
    const controller = defineController(V1, { syncers: {}, admission: true, validate, filter: () => false });
    expect(await admit({ name: 'queues', controllers: [controller] }, queue({}))).toMatchObject({ allowed: true });
  });
});

describe('a webhook', () => {
  const pod = objectOf(Pod, { spec: { containers: [{ name: 'app' }] } }, { name: undefined, generateName: 'web-' });

  it('validates what it has mutated, with what it has loaded', async () => {
    const operator = withHooks(
      defineWebhook(Pod, {
        uses: { reads: [ConfigMap] },
        load: ({ metadata }, { get }) => get(ConfigMap, { namespace: metadata.namespace, name: 'one' }),
        mutate: (draft, { loaded }) => void draft.spec.containers.push({ name: loaded?.data?.['sidecar'] ?? '' }),
        validate: ({ spec }, { warn, user }) => (warn(`${user.username}: ${spec?.containers.length}`), []),
      }),
    );
    const objects = [objectOf(ConfigMap, { data: { sidecar: 'proxy' } })];
    const { object, warnings } = await admit(operator, pod, { objects, user: { username: 'dev' } });
    expect(object).toEqual({ ...pod, spec: { containers: [{ name: 'app' }, { name: 'proxy' }] } });
    expect(warnings).toEqual(['dev: 2']);
  });

  it('may read only what it declares', async () => {
    const webhook = defineWebhook(Pod, { validate: (_pod, { list }) => list(Secret).then(() => []) });
    await expect(admit(withHooks(webhook), pod)).rejects.toThrow(/Secret.*uses\.reads/);
  });

  it.each([undefined, ['no'], { path: [] }])('fails if validate returns %j', async (returned: Json) => {
    const operator = withHooks(defineWebhook(Pod, { validate: () => returned }));
    await expect(admit(operator, pod)).rejects.toThrow('validate must return a list of { path, message }');
  });

  function run(webhook: Webhook, object = pod) {
    const [clock, logs] = [new FakeClock(0), [] as unknown[]];
    const logger = loggerFrom((...line) => logs.push(line));
    const services = { operator: 'hooks', store: () => new PreviewStore('default'), clock, logger };
    const request = { operation: 'CREATE', object, old: undefined, user: { username: '', groups: [] }, dryRun: false };
    return { clock, logs, result: runHook(hooksOf(withHooks(webhook))[0]!, request as Json, services) };
  }

  it('is cut off before the API server gives up on it', async () => {
    const { clock, result } = run(defineWebhook(Pod, { timeoutSeconds: 2, validate: () => new Promise(() => {}) }));
    await clock.advance(1999);
    const failure = 'validate of pod failed: it did not answer within its timeout of 2 s';
    expect(await result).toMatchObject({ allowed: false, failure });
  });

  it('lets a request through with a warning if it fails under the policy Ignore', async () => {
    const { result } = run(defineWebhook(Pod, { failurePolicy: 'Ignore', mutate: () => void JSON.parse('') }));
    expect(await result).toMatchObject({
      allowed: true,
      patch: [],
      warnings: [expect.stringContaining('mutate of pod')],
    });
  });

  it.each(['fault', 'throw'])('masks a Secret in warnings, logs and a %s', async (ending) => {
    const password = 'correct-horse-battery';
    const webhook = defineWebhook(Secret, {
      validate({ data }, { warn, log }) {
        warn(`weak: ${password}`);
        log.info({ data }, `saw ${password}`);
        if (ending === 'throw') throw new Error(`bad: ${password}`);
        return [{ path: ['data', password], message: `bad: ${password}` }];
      },
    });
    const { result, logs } = run(webhook, objectOf(Secret, { data: { password: btoa(password) } }));
    const shown = JSON.stringify([await result, logs]);
    expect(shown).toContain('bad: ');
    expect(shown).not.toMatch(new RegExp(`${password}|${btoa(password)}`));
  });

  it.each([
    [() => defineWebhook(Pod, {}), 'it needs mutate, validate or both'],
    [() => defineWebhook(Pod, { mutate: (async () => {}) as Json }), 'mutate: must be a synchronous function'],
    [() => defineWebhook(Pod, { mutate() {}, selector: { 'a b': 'c' } }), 'selector: invalid label selector'],
    [() => withHooks(...[1, 2].map(() => defineWebhook(Pod, { mutate() {} }))), 'give each its own name'],
    [() => withHooks(), 'at least one controller'],
    [
      () => defineOperator({ name: 'a', controllers: [defineController(V1, { syncers: {}, admission: true })] }),
      'admission needs a validate hook',
    ],
  ])('is refused if it is declared wrongly (%#)', (declare, message) => {
    expect(declare).toThrow(message);
  });
});

describe('the manifests', () => {
  it('have nothing of this for an operator without webhooks', () => {
    expect(JSON.stringify(manifestsFor(first))).not.toMatch(/webhook|Secret|conversion/i);
  });

  it('confine the new permissions to our own names', () => {
    const rules = manifestsFor(second, { namespace: 'ops' }).flatMap(({ rules = [] }: Json) => rules);
    const sensitive = rules.filter(({ resources }: Json) => /secrets|webhook|definitions/.test(resources.join()));
    expect(sensitive.map(({ resources, resourceNames }: Json) => `${resources} ${resourceNames}`).sort()).toEqual([
      'customresourcedefinitions queues.queues.example.com',
      'customresourcedefinitions/status queues.queues.example.com',
      'secrets queues-webhook',
      'validatingwebhookconfigurations queues.ops',
    ]);
  });

  it('point at a given URL instead of the Service', () => {
    const objects: Json[] = manifestsFor(second, { webhookUrl: 'https://127.0.0.1:9443' });
    const hooks = objects.flatMap(({ spec, webhooks = [] }) => spec?.conversion?.webhook ?? webhooks);
    expect(hooks.map(({ clientConfig }) => clientConfig)).toEqual([
      { url: 'https://127.0.0.1:9443/convert/versions' },
      { url: 'https://127.0.0.1:9443/owner/queue' },
      { url: 'https://127.0.0.1:9443/scale/queue' },
    ]);
  });

  it("keep a webhook out of the operator's namespace and kube-system", () => {
    const operator = withHooks(defineWebhook(Pod, { namespaceSelector: { team: 'a' }, mutate() {} }));
    const { webhooks }: Json = manifestsFor(operator, { namespace: 'ops' }).find((object) => object['webhooks']);
    expect(webhooks[0].namespaceSelector).toEqual({
      matchLabels: { team: 'a' },
      matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['ops', 'kube-system'] }],
    });
  });
});
