import { coreSchemas, defineKind, type ObjectOf } from 'kube-syncer';

const text = { type: 'string' } as const;
const textMap = { type: 'object', additionalProperties: text } as const;
const quantities = { type: 'object', additionalProperties: coreSchemas.quantity } as const;
const containers = { type: 'array', items: coreSchemas.container } as const;
// These end up in a shell script.
const word = { type: 'string', pattern: '^[A-Za-z0-9.-]*$' } as const;

/** Settings of `spec` that `spec.ngMonitoring` can override. */
const inherited = {
  version: text,
  imagePullPolicy: text,
  imagePullSecrets: { type: 'array', items: coreSchemas.localObjectReference },
  affinity: coreSchemas.affinity,
  tolerations: coreSchemas.tolerations,
  nodeSelector: textMap,
  priorityClassName: text,
  schedulerName: text,
  podSecurityContext: coreSchemas.podSecurityContext,
  terminationGracePeriodSeconds: { type: 'integer', format: 'int64' },
  labels: textMap,
  annotations: textMap,
  configUpdateStrategy: { type: 'string', enum: ['InPlace', 'RollingUpdate'] },
  statefulSetUpdateStrategy: { type: 'string', enum: ['RollingUpdate', 'OnDelete'] },
  podManagementPolicy: { type: 'string', enum: ['Parallel', 'OrderedReady'] },
} as const;

const ngMonitoring = {
  type: 'object',
  properties: {
    ...inherited,
    baseImage: { type: 'string', default: 'pingcap/ng-monitoring' },
    image: { type: 'string', description: 'Counts only when baseImage is empty.' },
    config: { 'x-kubernetes-preserve-unknown-fields': true, description: 'TOML text, or the same as an object.' },
    retentionPeriod: word,
    requests: quantities,
    limits: quantities,
    storageClassName: text,
    storageVolumes: {
      type: 'array',
      items: {
        type: 'object',
        required: ['name', 'storageSize'],
        properties: { name: text, storageSize: text, storageClassName: text, mountPath: text },
      },
    },
    env: coreSchemas.env,
    envFrom: coreSchemas.envFrom,
    initContainers: containers,
    additionalContainers: containers,
    additionalVolumes: { type: 'array', items: coreSchemas.volume },
    additionalVolumeMounts: { type: 'array', items: coreSchemas.volumeMount },
  },
} as const;

/** Continuous profiling for a TidbCluster. Fields that are not listed here are kept and ignored. */
export const TidbNGMonitoring = defineKind({
  apiVersion: 'pingcap.com/v1alpha1',
  kind: 'TidbNGMonitoring',
  plural: 'tidbngmonitorings',
  shortNames: ['tngm'],
  printerColumns: [{ name: 'Phase', type: 'string', jsonPath: '.status.ngMonitoring.phase' }],
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        required: ['clusters', 'ngMonitoring'],
        properties: {
          ...inherited,
          clusters: {
            type: 'array',
            minItems: 1,
            maxItems: 1,
            items: {
              type: 'object',
              required: ['name'],
              properties: { name: { ...word, minLength: 1 }, namespace: word, clusterDomain: text },
            },
          },
          clusterDomain: word,
          paused: { type: 'boolean', default: false },
          pvReclaimPolicy: { type: 'string', enum: ['Retain', 'Delete', 'Recycle'], default: 'Retain' },
          ngMonitoring,
        },
      },
      status: {
        type: 'object',
        properties: {
          ngMonitoring: {
            type: 'object',
            properties: {
              synced: { type: 'boolean' },
              phase: { type: 'string', description: 'Normal or Upgrade.' },
              statefulSet: coreSchemas.statefulSetStatus,
            },
          },
        },
      },
    },
  },
});

/** A stored TidbNGMonitoring. */
export type TidbNGMonitoring = ObjectOf<typeof TidbNGMonitoring>;
