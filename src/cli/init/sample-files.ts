import type { Files } from '../write-all.js';

const operator = (name: string): string => `import { ConfigMap, Deployment, Service } from 'kube-syncer';
import { checksum, defineController, defineKind, defineOperator, isReady, labelValue, merge } from 'kube-syncer';

// One schema gives the TypeScript type, the defaults, the validation and the CRD.
export const Website = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Website',
  plural: 'websites',
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        required: ['html'],
        properties: {
          html: { type: 'string', description: 'The page to serve.' },
          replicas: { type: 'integer', minimum: 0, default: 1 },
          image: { type: 'string', default: 'nginxinc/nginx-unprivileged:stable-alpine' },
        },
      },
      status: { type: 'object', properties: { readyReplicas: { type: 'integer' } } },
    },
  },
});

const podLabels = (website: string) => ({ 'example.com/website': labelValue(website) });

// Assigning says "this value is mine, whole".
const page = Website.owns(ConfigMap, {
  name: ({ owner }) => \`\${owner.metadata.name}-page\`,
  mutate(map, { owner }) {
    map.data = { 'index.html': owner.spec.html };
  },
});

// merge says "these fields are mine", and keeps those of other writers.
const servers = Website.owns(Deployment, {
  needs: { page },
  name: ({ owner }) => owner.metadata.name,
  ready: isReady,
  mutate(deployment, { owner, needs }) {
    const labels = podLabels(owner.metadata.name);
    merge(deployment, {
      spec: {
        replicas: owner.spec.replicas,
        selector: { matchLabels: labels },
        template: {
          // A new page gives a new checksum, which replaces the pods.
          metadata: { labels, annotations: { 'example.com/checksum': checksum(needs.page) } },
          spec: {
            containers: [
              {
                name: 'web',
                image: owner.spec.image,
                ports: [{ name: 'http', containerPort: 8080 }],
                volumeMounts: [{ name: 'page', mountPath: '/usr/share/nginx/html' }],
              },
            ],
            volumes: [{ name: 'page', configMap: { name: needs.page.metadata.name } }],
          },
        },
      },
    });
  },
});

const service = Website.owns(Service, {
  name: ({ owner }) => owner.metadata.name,
  mutate(draft, { owner }) {
    const ports = [{ name: 'http', port: 80, targetPort: 'http' }];
    merge(draft, { spec: { selector: podLabels(owner.metadata.name), ports } });
  },
});

export default defineOperator({
  name: '${name}',
  // A new version restarts two Websites at a time, and deletes no data of the Websites that it already manages
  // until you approve. In a cluster the version is the image, which the generated Deployment passes on.
  version: '0.1.0',
  rollout: { maxInFlight: 2 },
  controllers: [
    defineController(Website, {
      syncers: { page, servers, service },
      // Syncers that do not need each other run at the same time.
      concurrency: 4,
      status(status, { synced }) {
        if (synced.servers) status.readyReplicas = synced.servers.status?.readyReplicas ?? 0;
      },
    }),
  ],
});
`;

const test = `import { ConfigMap, Deployment } from 'kube-syncer';
import { checkConvergence, render } from 'kube-syncer/testing';
import { expect, test } from 'vitest';
import operator, { Website } from '../src/operator.js';

const hello = {
  apiVersion: 'example.com/v1',
  kind: 'Website',
  metadata: { name: 'hello' },
  spec: { html: '<h1>Hello</h1>', replicas: 2 },
};

test('serves the page from as many pods as asked for', async () => {
  const { get } = await render(operator, [hello]);
  expect(get(ConfigMap).data).toEqual({ 'index.html': '<h1>Hello</h1>' });
  expect(get(Deployment).spec?.replicas).toBe(2);
});

test('reports the pods once they are ready', async () => {
  const { get } = await render(operator, [hello], { ready: true });
  expect(get(Website).status?.readyReplicas).toBe(2);
});

test('settles', () => checkConvergence(operator, [hello]));
`;

const example = `apiVersion: example.com/v1
kind: Website
metadata:
  name: hello
spec:
  html: <h1>Hello</h1>
  replicas: 2
`;

/** A small operator, its test and a resource for it. */
export function sampleFiles(name: string): Files {
  return { 'src/operator.ts': operator(name), 'test/operator.test.ts': test, 'examples/hello.yaml': example };
}
