import { coreSchemas, defineKind, type Infer, type ObjectOf } from 'kube-syncer';

const text = { type: 'string' } as const;
const texts = { type: 'array', items: text } as const;
const textMap = { type: 'object', additionalProperties: text } as const;
const count = { type: 'integer', minimum: 0 } as const;
// Real manifests have fields that this operator does not use, such as those for backups. They are kept.
const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } as const;

const podSpec = {
  ...open,
  properties: {
    labels: textMap,
    annotations: textMap,
    resources: { ...coreSchemas.resources, description: 'For the mysql container. Its memory sizes the buffer pool.' },
    affinity: coreSchemas.affinity,
    nodeSelector: textMap,
    imagePullPolicy: { type: 'string', enum: ['Always', 'IfNotPresent', 'Never'] },
    imagePullSecrets: { type: 'array', items: coreSchemas.localObjectReference },
  },
} as const;

const volumeSpec = {
  ...open,
  description: 'Where the data is kept: a claim, else a host path, else an empty folder.',
  properties: {
    persistentVolumeClaim: coreSchemas.claimSpec,
    hostPath: coreSchemas.hostPath,
    emptyDir: coreSchemas.emptyDir,
    keepAfterDelete: { type: 'boolean', description: 'Lets the claims outlive the cluster. Read on creation only.' },
    // Early manifests spell the claim out here.
    accessModes: texts,
    resources: coreSchemas.resources,
    selector: coreSchemas.labelSelector,
    storageClassName: text,
    volumeMode: text,
    volumeName: text,
    dataSource: { type: 'object', required: ['kind', 'name'], properties: { apiGroup: text, kind: text, name: text } },
  },
} as const;

const queryLimits = {
  ...open,
  description: 'Runs pt-kill with these limits.',
  required: ['maxQueryTime'],
  properties: {
    maxQueryTime: { ...count, description: 'In seconds.' },
    maxIdleTime: { ...count, description: 'In seconds.' },
    kill: { ...text, description: 'Which matches to kill: oldest, all or all-but-oldest.' },
    killMode: { ...text, description: 'With "connection", the connection is killed and not just its query.' },
    ignoreDb: texts,
    ignoreCommands: texts,
    ignoreUser: texts,
  },
} as const;

const spec = {
  ...open,
  required: ['secretName'],
  properties: {
    secretName: { ...text, minLength: 1, description: 'A Secret with the key ROOT_PASSWORD.' },
    replicas: { ...count, default: 1 },
    mysqlVersion: { ...text, default: '5.7', description: 'Chooses the image, unless one is given.' },
    image: text,
    mysqlConf: { type: 'object', additionalProperties: coreSchemas.intOrString, description: 'For my.cnf.' },
    minAvailable: { ...coreSchemas.intOrString, description: '50% by default, with more than one replica.' },
    initBucketURL: { ...text, description: 'A backup to start from.' },
    initBucketURI: { ...text, description: 'The earlier name of initBucketURL.' },
    initBucketSecretName: text,
    backupURL: text,
    backupUri: { ...text, description: 'The earlier name of backupURL.' },
    podSpec,
    volumeSpec,
    queryLimits,
  },
} as const;

const node = {
  ...open,
  required: ['name'],
  properties: {
    name: { ...text, description: "The node's host name, which starts with its pod's name." },
    conditions: {
      type: 'array',
      items: {
        ...open,
        required: ['type', 'status'],
        properties: { type: text, status: text, lastTransitionTime: { ...text, format: 'date-time' } },
      },
    },
  },
} as const;

/** A replicated MySQL cluster, in the API of Presslabs' mysql-operator. */
export const MysqlCluster = defineKind({
  apiVersion: 'mysql.presslabs.org/v1alpha1',
  kind: 'MysqlCluster',
  plural: 'mysqlclusters',
  shortNames: ['mysql'],
  scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.readyNodes' },
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec,
      status: {
        ...open,
        properties: {
          readyNodes: count,
          nodes: { type: 'array', items: node, description: 'Written by the orchestrator.' },
        },
      },
    },
  },
});

/** A stored MysqlCluster. */
export type MysqlCluster = ObjectOf<typeof MysqlCluster>;

/** Its `spec`, open to edits. */
export type MysqlSpec = Infer<typeof spec>;
