import { kindAndCluster } from '../../dsl/access.js';
import { formatKey, groupKind, type Resource } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { ApiError, ConfigError, isRetryable } from '../../support/errors.js';
import { digest } from '../../support/json.js';
import type { Source, Store } from '../stores/store.js';
import { ownerLabel, type Mark } from '../writes/marks.js';
import { provenMark } from '../writes/ownership.js';
import { homeNamespace } from './evaluate.js';
import type { InventoryEntry } from './inventory.js';
import type { Pass } from './pass.js';
import { isDenied } from './steps.js';

/** An object that proves to be a child of the pass's owner and controller. */
export interface Child {
  readonly store: Store;
  readonly kind: Resource;
  readonly object: StoredObject;
  readonly mark: Mark;
  /** Its ids in the inventory. */
  readonly entries: string[];
}

export function markOfChild({ scope, owner, controller }: Pass, object: StoredObject): Mark | undefined {
  const mark = provenMark(object, scope.operator, owner.metadata.uid);
  return mark?.controller === controller.name && mark.syncer !== undefined ? mark : undefined;
}

// A tenant can edit the inventory, so it must not be able to order any number of requests.
const mostLookUps = 16;

/**
 * Finds the children that no step of this pass asked for, always by the owner's label. The declared kinds are searched
 * even if the inventory was lost; the inventory only points to kinds and places that are no longer declared.
 */
export async function findStrays(pass: Pass, source: Source): Promise<Child[]> {
  const strays = new Map<string, Child>();
  const searched: Omit<Place, 'retired'>[] = [];
  const search = async ({ store, kind, namespace }: Omit<Place, 'retired'>, from: Source): Promise<void> => {
    pass.at = { syncer: 'prune', phase: 'read', object: kind.plural };
    for (const object of await store.list(
      kind,
      { namespace, selector: { [ownerLabel]: pass.owner.metadata.uid } },
      from,
    )) {
      const { uid } = object.metadata;
      const mark = pass.wanted.has(uid) || strays.has(uid) ? undefined : markOfChild(pass, object);
      if (mark) strays.set(uid, { store, kind, object: pass.scope.secrets.learn(object), mark, entries: [] });
    }
    searched.push({ store, kind, namespace });
  };
  for (const place of declaredPlaces(pass)) {
    await search(place, source).catch((error: unknown) => {
      // Another cluster's 404 may be that of a gateway. This one's is believed, as the finalizer goes the same way.
      const isAbsent = isUnserved(error) && (place.retired || place.store === pass.scope.store());
      if (!isAbsent && !(place.retired && isDenied(error))) throw error;
    });
  }

  let lookUps = 0;
  for (const [id, entry] of pass.inventory) {
    if (pass.wanted.has(id) || !pass.isEvaluated(entry.syncer) || pass.scope.memory.has(warningKey(pass, id))) continue;
    try {
      const store = pass.scope.store(entry.cluster);
      const isAt = (place: Pick<Place, 'store' | 'kind'>): boolean =>
        place.store === store && groupKind(place.kind) === groupKind(entry);
      const isSearched = searched.some(
        (place) => isAt(place) && (place.namespace ?? entry.namespace) === entry.namespace,
      );
      if (!isSearched && !entry.patched) {
        if (++lookUps > mostLookUps) continue;
        await search({ store, kind: await store.resolve(entry), namespace: entry.namespace }, 'server');
      }
      const child = [...strays.values()].find(
        (stray) => isAt(stray) && formatKey(stray.object.metadata) === formatKey(entry),
      );
      if (child) child.entries.push(id);
      else pass.inventory.delete(id);
    } catch (error) {
      // What cannot be asked for does not exist: its kind is gone, or a tenant made the entry up.
      if (isDenied(error) || error instanceof ConfigError) warnUnreachable(pass, id, entry);
      else if (isUnserved(error) || !isRetryable(error)) pass.inventory.delete(id);
      else throw error;
    }
  }
  return [...strays.values()];
}

interface Place {
  readonly store: Store;
  readonly kind: Resource;
  readonly namespace: string | undefined;
  readonly retired: boolean;
}

function declaredPlaces({ scope, controller, owner }: Pass): Place[] {
  const places = new Map<string, Place>();
  const add = (place: Place): void => {
    const id = `${place.store.cluster} ${groupKind(place.kind)}`;
    if (!places.has(id) || place.namespace === undefined) places.set(id, place);
  };
  for (const use of controller.retired ?? []) {
    const { kind, cluster } = kindAndCluster(use, scope.store().cluster);
    add({ store: scope.store(cluster), kind, namespace: undefined, retired: true });
  }
  for (const { declaration } of controller.steps) {
    const { verb, kind, cluster, namespace } = declaration;
    if (verb !== 'owns' || !kind) continue;
    const home = kind.namespaced && !namespace ? homeNamespace(owner) : undefined;
    for (const name of typeof cluster === 'function' ? scope.clusters : [cluster]) {
      add({ store: scope.store(name), kind, namespace: home, retired: false });
    }
  }
  return [...places.values()];
}

export function warnUnreachable(pass: Pass, id: string, entry: InventoryEntry): void {
  const { scope, owner } = pass;
  const where = entry.cluster === undefined ? '' : ` in cluster ${entry.cluster}`;
  const message = `Cannot prune ${entry.kind} ${entry.name}${where}, which the operator can no longer reach: list its kind under retired`;
  scope.memory.set(warningKey(pass, id), 'warned');
  scope.warn(owner, 'PruneSkipped', message.slice(0, 1000));
}

function warningKey({ owner }: Pass, id: string): string {
  return `unreachable ${owner.metadata.uid} ${digest(id, 16)}`;
}

function isUnserved(error: unknown): boolean {
  return error instanceof ApiError && error.reason === 'KindNotServed';
}
