import jsonPatch from 'fast-json-patch';
import omitBy from 'lodash/omitBy.js';
import pick from 'lodash/pick.js';
import type { StoredObject } from '../src/kinds/wire.js';
import { reservedPrefix } from '../src/patch/draft.js';
import { clone, isObject, valueAt, type Path } from '../src/support/json.js';
import { ownerKind, passwordKey } from './operators/desired.js';
import { childKinds, pathOf } from './operators/manifests.js';
import { conditionOf, namespace, type Stage } from './stage.js';

/** What a contender left in the cluster, by kind and name. */
export type Outcome = Record<string, object>;

const generated: Record<string, Path[]> = {
  Secret: [['data', passwordKey]],
  Service: [
    ['spec', 'clusterIP'],
    ['spec', 'clusterIPs', 0],
  ],
  StatefulSet: [['spec', 'template', 'metadata', 'annotations', 'checksum']],
};

/** An object without kube-syncer's marks, and without the values that differ from run to run. */
export function comparable(kind: string, object: StoredObject): object {
  const { metadata, ...content } = clone(object);
  for (const path of generated[kind] ?? []) {
    const value = valueAt(content, path);
    const parent = valueAt(content, path.slice(0, -1));
    if (value && value !== 'None') Object.assign(parent as object, { [String(path.at(-1))]: 'generated' });
  }
  if (kind === ownerKind.kind && isObject(content['status'])) {
    const ready = pick(conditionOf(object, 'Ready'), 'status', 'observedGeneration');
    content['status'] = { ...pick(content['status'], 'observedGeneration', 'readyReplicas'), ready };
  }
  const isMark = (_: unknown, key: string): boolean => key.startsWith(reservedPrefix);
  return {
    ...content,
    labels: omitBy(metadata.labels, isMark),
    annotations: omitBy(metadata.annotations, isMark),
    finalizers: metadata.finalizers ?? [],
    owners: (metadata.ownerReferences ?? []).map(({ uid, ...reference }) => reference),
  };
}

export async function outcomeOf({ admin }: Stage): Promise<Outcome> {
  const outcome: Outcome = {};
  for (const [kind, resource] of Object.entries({ ...childKinds, [ownerKind.kind]: ownerKind })) {
    const { items } = await admin.list(pathOf(resource, namespace));
    for (const item of items) outcome[`${kind} ${item.metadata.name}`] = comparable(kind, item);
  }
  return outcome;
}

/** Holds every outcome against the first. */
export class Referee {
  #first: { contender: string; outcome: Outcome } | undefined;

  check(contender: string, outcome: Outcome): void {
    const first = (this.#first ??= { contender, outcome });
    const differences = jsonPatch.compare(first.outcome, outcome).map(({ op, path }) => `\n  ${op} ${path.slice(1)}`);
    if (differences.length === 0) return;
    throw new Error(
      `The objects of ${contender} differ from those of ${first.contender}:${differences.slice(0, 10).join('')}`,
    );
  }
}
