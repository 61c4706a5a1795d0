import { defineKind, type ObjectOf } from 'kube-syncer';
import { apiVersion, text } from './gardener-common.js';

/** The versions that Shoots may run. */
export const CloudProfile = defineKind({
  apiVersion,
  kind: 'CloudProfile',
  plural: 'cloudprofiles',
  scope: 'Cluster',
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        properties: {
          kubernetes: {
            type: 'object',
            properties: {
              versions: {
                type: 'array',
                items: {
                  type: 'object',
                  required: ['version'],
                  properties: { version: text, expirationDate: { type: 'string', format: 'date-time' } },
                },
              },
            },
          },
          machineImages: {
            type: 'array',
            items: {
              type: 'object',
              required: ['name', 'versions'],
              properties: {
                name: text,
                versions: {
                  type: 'array',
                  items: {
                    type: 'object',
                    required: ['version'],
                    properties: { version: text, expirationDate: { type: 'string', format: 'date-time' } },
                  },
                },
              },
            },
          },
        },
      },
    },
  },
});

export type CloudProfile = ObjectOf<typeof CloudProfile>;
