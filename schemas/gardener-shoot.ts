import { defineKind, type ObjectOf } from 'kube-syncer';
import { apiVersion, open, text } from './gardener-common.js';

/** A Kubernetes cluster that Gardener runs. */
export const Shoot = defineKind({
  apiVersion,
  kind: 'Shoot',
  plural: 'shoots',
  schema: {
    ...open,
    required: ['spec'],
    properties: {
      spec: {
        ...open,
        required: ['cloudProfileName', 'secretBindingName', 'kubernetes'],
        properties: {
          cloudProfileName: text,
          secretBindingName: text,
          kubernetes: {
            ...open,
            required: ['version'],
            properties: {
              version: text,
              kubeAPIServer: {
                ...open,
                properties: {
                  auditConfig: {
                    ...open,
                    properties: {
                      auditPolicy: {
                        ...open,
                        properties: { configMapRef: { ...open, properties: { name: text, resourceVersion: text } } },
                      },
                    },
                  },
                },
              },
            },
          },
          provider: {
            ...open,
            properties: {
              workers: {
                type: 'array',
                items: {
                  ...open,
                  properties: {
                    machine: {
                      ...open,
                      properties: {
                        image: { ...open, required: ['name'], properties: { name: text, version: text } },
                      },
                    },
                  },
                },
              },
            },
          },
          maintenance: {
            ...open,
            properties: {
              autoUpdate: {
                ...open,
                properties: { kubernetesVersion: { type: 'boolean' }, machineImageVersion: { type: 'boolean' } },
              },
              timeWindow: { ...open, description: 'Daily, as HHMMSS+ZZZZ.', properties: { begin: text, end: text } },
            },
          },
          hibernation: {
            ...open,
            properties: {
              enabled: { type: 'boolean' },
              schedules: {
                type: 'array',
                items: {
                  ...open,
                  description: 'Five-field cron expressions, in an IANA time zone that is UTC by default.',
                  properties: { start: text, end: text, location: text },
                },
              },
            },
          },
        },
      },
      status: open,
    },
  },
});

export type Shoot = ObjectOf<typeof Shoot>;

/** What is needed to restore the Shoot of the same namespace and name. */
export const ShootState = defineKind({
  apiVersion: 'core.gardener.cloud/v1alpha1',
  kind: 'ShootState',
  plural: 'shootstates',
  schema: { ...open, properties: { spec: open } },
});
