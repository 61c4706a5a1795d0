import { defineKind } from 'kube-syncer';
import { apiVersion, open, text } from './gardener-common.js';

/** Ties a cloud account to its Quotas. */
export const SecretBinding = defineKind({
  apiVersion,
  kind: 'SecretBinding',
  plural: 'secretbindings',
  schema: {
    ...open,
    properties: {
      quotas: { type: 'array', items: { ...open, required: ['name'], properties: { name: text, namespace: text } } },
    },
  },
});

/** Limits the Shoots of a cloud account. */
export const Quota = defineKind({
  apiVersion,
  kind: 'Quota',
  plural: 'quotas',
  schema: {
    ...open,
    properties: { spec: { ...open, properties: { clusterLifetimeDays: { type: 'integer', minimum: 0 } } } },
  },
});
