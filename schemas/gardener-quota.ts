import { defineKind } from 'kube-syncer';
import { apiVersion, text } from './gardener-common.js';

/** Ties a cloud account to its Quotas. */
export const SecretBinding = defineKind({
  apiVersion,
  kind: 'SecretBinding',
  plural: 'secretbindings',
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    properties: {
      quotas: {
        type: 'array',
        items: { type: 'object', required: ['name'], properties: { name: text, namespace: text } },
      },
    },
  },
});

/** Limits the Shoots of a cloud account. */
export const Quota = defineKind({
  apiVersion,
  kind: 'Quota',
  plural: 'quotas',
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    properties: { spec: { type: 'object', properties: { clusterLifetimeDays: { type: 'integer', minimum: 0 } } } },
  },
});
