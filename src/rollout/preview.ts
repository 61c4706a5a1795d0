import memoize from 'lodash/memoize.js';
import type { SyncController } from '../dsl/controller.js';
import type { PassResult } from '../engine/pass/run-pass.js';
import { previewPass } from '../engine/preview.js';
import type { Scope } from '../engine/scope.js';
import { PreviewStore } from '../engine/stores/preview-store.js';
import type { Store } from '../engine/stores/store.js';
import type { StoredObject } from '../kinds/wire.js';

/** The writes of a store. */
export type Writes = Pick<Store, 'create' | 'patch' | 'delete'>;

/** Takes every write as accepted just as it was sent, and so costs no request. */
export const assumedWrites: Writes = {
  create: (_resource, object) => Promise.resolve(object as StoredObject),
  patch: (_resource, { desired }) => Promise.resolve(desired as StoredObject),
  delete: () => Promise.resolve(undefined),
};

/** Plans a pass that reads as the real one would, from the cache, and sends its writes to `writesOf` a cluster. */
export function planOverCache(
  scope: Scope,
  controller: SyncController,
  owner: StoredObject,
  writesOf: (cluster: string) => Writes,
): Promise<PassResult> {
  const { operator, clock, clusters, secrets, signal } = scope;
  const previewOf = memoize((real: Store): PreviewStore => {
    const { cluster, defaultNamespace } = real;
    const writes = writesOf(cluster);
    return new PreviewStore(cluster, {
      cluster,
      defaultNamespace,
      resolve: (kind) => real.resolve(kind),
      get: (...call) => real.get(...call),
      list: (...call) => real.list(...call),
      listAnyVersion: (...call) => real.listAnyVersion(...call),
      exec: (...call) => real.exec(...call),
      create: (...call) => writes.create(...call),
      patch: (...call) => writes.patch(...call),
      delete: (...call) => writes.delete(...call),
    });
  });
  const storeOf = (cluster: string): PreviewStore => previewOf(scope.store(cluster));
  // The cache may have moved on, and the plan has to be for the very owner that the pass will get.
  previewOf(scope.store()).put(owner);
  return previewPass({ operator, clock, clusters, secrets, signal, storeOf }, controller, owner);
}
