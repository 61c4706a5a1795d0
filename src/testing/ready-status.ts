import { groupKind } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { timestamp } from '../support/clock.js';
import { valueAt, type JsonObject } from '../support/json.js';

// Long enough ago for any minReadySeconds.
const since = timestamp(Date.UTC(2000, 0));

const conditions = (...types: string[]): object[] =>
  types.map((type) => ({ type, status: 'True', lastTransitionTime: since }));

function rolledOut(object: KubeObject, ...more: string[]): JsonObject {
  const replicas = valueAt(object, ['spec', 'replicas']) ?? 1;
  return counts(object, replicas, ['replicas', 'readyReplicas', 'availableReplicas', ...more]);
}

function counts({ metadata }: KubeObject, count: unknown, fields: string[]): JsonObject {
  return { observedGeneration: metadata.generation ?? 1, ...Object.fromEntries(fields.map((field) => [field, count])) };
}

const statuses: Record<string, (object: KubeObject) => JsonObject> = {
  'Deployment.apps': (object) => ({ ...rolledOut(object, 'updatedReplicas'), conditions: conditions('Available') }),
  'StatefulSet.apps': (object) => rolledOut(object, 'updatedReplicas', 'currentReplicas'),
  'ReplicaSet.apps': (object) => rolledOut(object),
  'DaemonSet.apps': (object) =>
    counts(object, 1, [
      ...['desiredNumberScheduled', 'currentNumberScheduled', 'updatedNumberScheduled'],
      ...['numberReady', 'numberAvailable'],
    ]),
  'Job.batch': (object) => ({
    startTime: since,
    completionTime: since,
    succeeded: valueAt(object, ['spec', 'completions']) ?? 1,
    conditions: conditions('SuccessCriteriaMet', 'Complete'),
  }),
  Pod: () => ({ phase: 'Running', conditions: conditions('PodScheduled', 'Initialized', 'ContainersReady', 'Ready') }),
  PersistentVolumeClaim: (object) => ({
    phase: 'Bound',
    accessModes: valueAt(object, ['spec', 'accessModes']),
    capacity: valueAt(object, ['spec', 'resources', 'requests']),
  }),
};

/** The kinds that become ready only where there are nodes or storage. */
export const markableKinds = Object.keys(statuses);

/** The status fields that a cluster with nodes would give the object in the end, if its kind is one of those. */
export function readyStatus(object: KubeObject): JsonObject | undefined {
  return markableKinds.includes(groupKind(object)) ? statuses[groupKind(object)]?.(object) : undefined;
}
