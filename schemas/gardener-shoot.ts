import { defineKind, type DraftOf, type ObjectOf } from 'kube-syncer';
import { apiVersion, text } from './gardener-common.js';

/** A Kubernetes cluster that Gardener runs. */
export const Shoot = defineKind({
  apiVersion,
  kind: 'Shoot',
  plural: 'shoots',
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        required: ['cloudProfileName', 'secretBindingName', 'kubernetes'],
        properties: {
          cloudProfileName: text,
          secretBindingName: text,
          kubernetes: {
            type: 'object',
            required: ['version'],
            properties: {
              version: text,
              kubeAPIServer: {
                type: 'object',
                properties: {
                  auditConfig: {
                    type: 'object',
                    properties: {
                      auditPolicy: {
                        type: 'object',
                        properties: {
                          configMapRef: { type: 'object', properties: { name: text, resourceVersion: text } },
                        },
                      },
                    },
                  },
                },
              },
            },
          },
          provider: {
            type: 'object',
            properties: {
              workers: {
                type: 'array',
                items: {
                  type: 'object',
                  properties: {
                    machine: {
                      type: 'object',
                      properties: {
                        image: { type: 'object', required: ['name'], properties: { name: text, version: text } },
                      },
                    },
                  },
                },
              },
            },
          },
          maintenance: {
            type: 'object',
            properties: {
              autoUpdate: {
                type: 'object',
                properties: { kubernetesVersion: { type: 'boolean' }, machineImageVersion: { type: 'boolean' } },
              },
              timeWindow: {
                type: 'object',
                description: 'Daily, as HHMMSS+ZZZZ.',
                properties: { begin: text, end: text },
              },
            },
          },
          hibernation: {
            type: 'object',
            properties: {
              enabled: { type: 'boolean' },
              schedules: {
                type: 'array',
                items: {
                  type: 'object',
                  description: 'Five-field cron expressions, in an IANA time zone that is UTC by default.',
                  properties: { start: text, end: text, location: text },
                },
              },
            },
          },
        },
      },
      status: { type: 'object' },
    },
  },
});

export type Shoot = ObjectOf<typeof Shoot>;
export type ShootDraft = DraftOf<typeof Shoot>;

/** What is needed to restore the Shoot of the same namespace and name. */
export const ShootState = defineKind({
  apiVersion: 'core.gardener.cloud/v1alpha1',
  kind: 'ShootState',
  plural: 'shootstates',
  preserveUnknownFields: true,
  schema: { type: 'object', properties: { spec: { type: 'object' } } },
});
