import { defineKind, type ObjectOf } from 'kube-syncer';
import { apiVersion, open, text } from './gardener-common.js';

/** The versions that Shoots may run. */
export const CloudProfile = defineKind({
  apiVersion,
  kind: 'CloudProfile',
  plural: 'cloudprofiles',
  scope: 'Cluster',
  schema: {
    ...open,
    required: ['spec'],
    properties: {
      spec: {
        ...open,
        properties: {
          kubernetes: {
            ...open,
            properties: {
              versions: {
                type: 'array',
                items: {
                  ...open,
                  required: ['version'],
                  properties: { version: text, expirationDate: { type: 'string', format: 'date-time' } },
                },
              },
            },
          },
          machineImages: {
            type: 'array',
            items: {
              ...open,
              required: ['name', 'versions'],
              properties: {
                name: text,
                versions: {
                  type: 'array',
                  items: {
                    ...open,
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
