import { coreSchemas, defineKind, type ObjectOf } from 'kube-syncer';

/** Keeps copies of the selected ConfigMaps and Secrets of its own namespace in other namespaces and clusters. */
export const Mirror = defineKind({
  apiVersion: 'mirror.kube-syncer.dev/v1alpha1',
  kind: 'Mirror',
  plural: 'mirrors',
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        required: ['selector', 'targets'],
        properties: {
          selector: { ...coreSchemas.labelSelector, description: 'Chooses the ConfigMaps and Secrets to copy.' },
          targets: {
            type: 'array',
            description: 'Where the copies go. Each namespace must accept them.',
            items: {
              type: 'object',
              required: ['namespace'],
              properties: {
                namespace: { type: 'string', maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$' },
                cluster: { type: 'string', description: "One of the operator's clusters. Its own by default." },
              },
            },
          },
        },
      },
      status: {
        type: 'object',
        properties: { sources: { type: 'integer', description: 'How many objects are selected.' } },
      },
    },
  },
});

/** A stored Mirror. */
export type Mirror = ObjectOf<typeof Mirror>;

/** A place for copies. */
export type Target = Mirror['spec']['targets'][number];
