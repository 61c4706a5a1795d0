import { defaultCluster } from '../dsl/clusters.js';
import { internals, type SyncController } from '../dsl/controller.js';
import type { Operator } from '../dsl/operator.js';
import { withPeers } from '../dsl/peers.js';
import { OfflineClusters } from '../engine/offline.js';
import { passesFilter } from '../engine/owner-filter.js';
import type { PassResult } from '../engine/pass/run-pass.js';
import { groupKind, isSecret } from '../kinds/kind.js';
import { encodeSecret } from '../kinds/secrets.js';
import { matchesSelector } from '../kinds/selector.js';
import type { KubeObject } from '../kinds/wire.js';
import { accessTo } from '../manifests/placement.js';
import { plainJson } from '../patch/plain-json.js';
import { validate } from '../schema/validate.js';
import type { Clock } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';
import { valueAt } from '../support/json.js';
import { inStoredVersion } from '../webhooks/versions.js';
import { FakeClock } from './fake-clock.js';

/** The options of `render` and `checkConvergence`. */
export interface OfflineOptions {
  /** For the objects that name none. `default` unless set. */
  readonly namespace?: string | undefined;
  /** The time for conditions. It stands at the start of 1970 by default, so that the outcome never varies. */
  readonly clock?: Clock | undefined;
}

/** An owner, and one controller that syncs it. */
export interface Assignment {
  readonly controller: SyncController;
  readonly owner: KubeObject;
}

/** The given objects, in clusters that exist only in memory. */
export class OfflineWorld {
  readonly assignments: Assignment[] = [];
  /** The uids that were made up for objects that came without one. */
  readonly inventedUids = new Set<string>();
  readonly clusters: OfflineClusters;

  constructor(operator: Operator, objects: readonly object[], options: OfflineOptions) {
    const { namespace = 'default', clock = new FakeClock(0) } = options;
    this.clusters = new OfflineClusters(operator, clock);
    const controllers = withPeers(operator)
      .controllers.map(internals)
      .filter((controller) => controller.type === 'syncers');
    for (const given of objects.map(identified).map((object) => inStoredVersion(operator, object))) {
      const access = accessTo(operator, given);
      if (!access[0]) continue;
      const object = asStored(given, access[0].kind.namespaced ? (given.metadata.namespace ?? namespace) : undefined);
      // It stands for what is read; in a cluster where its kind is only written, it would be in a copy's way.
      const read = access.filter(({ cache }) => cache !== 'children');
      const places = (read.length > 0 ? read : access).map(({ cluster }) => cluster);
      for (const cluster of new Set([defaultCluster, ...places])) {
        const { uid } = this.clusters.put(object, cluster).metadata;
        if (object.metadata.uid === undefined) this.inventedUids.add(uid);
      }
      for (const controller of controllers) {
        if (isOwner(controller, object)) this.assignments.push({ controller, owner: object });
      }
    }
  }

  /** One pass. A failure is thrown. */
  async pass({ controller, owner }: Assignment, looksPastReadiness = true): Promise<PassResult> {
    const result = await this.clusters.pass(controller, owner, looksPastReadiness);
    if (result.error) throw result.error;
    return result;
  }
}

function identified(object: object, position: number): KubeObject {
  for (const path of [['apiVersion'], ['kind'], ['metadata', 'name']]) {
    const value = valueAt(object, path);
    if (typeof value !== 'string' || value === '')
      throw new KubeSyncerError(`objects[${position}] has no ${path.join('.')}`);
  }
  return plainJson(object) as KubeObject;
}

function asStored(given: KubeObject, namespace: string | undefined): KubeObject {
  const object: KubeObject = { ...given, metadata: { generation: 1, ...given.metadata, namespace } };
  if (isSecret(object) && object['stringData']) {
    object['data'] = { ...(object['data'] as object), ...encodeSecret(object['stringData'] as Record<string, string>) };
    delete object['stringData'];
  }
  return plainJson(object);
}

function isOwner(controller: SyncController, object: KubeObject): boolean {
  const { kind, selector = {}, filter } = controller;
  if (groupKind(kind) !== groupKind(object) || !matchesSelector(selector, object.metadata.labels)) return false;
  if (!filter) return true;
  // The filter may rely on the schema. An invalid owner goes on to its pass, which says what is wrong.
  const { value, faults } = kind.schema ? validate(kind.schema, object) : { value: object, faults: [] };
  return faults.length > 0 || passesFilter(controller, value as KubeObject);
}
