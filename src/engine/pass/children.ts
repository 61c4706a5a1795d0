import { placeOf as placeOfUse } from '../../dsl/access.js';
import { groupKind, type KindInfo, type Resource } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { ApiError, ConfigError, isRetryable } from '../../support/errors.js';
import { targetOf } from '../scope.js';
import type { Source, Store } from '../stores/store.js';
import { read } from '../writes/converge.js';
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

/**
 * Finds the children that no step of this pass asked for. Labels find those of the declared kinds, even if the
 * inventory was lost; the inventory leads to those of kinds and places that are no longer declared.
 */
export async function findStrays(pass: Pass, source: Source): Promise<Child[]> {
  const strays = new Map<string, Child>();
  const consider = (store: Store, kind: Resource, object: StoredObject | undefined): Child | undefined => {
    const mark = object && !pass.wanted.has(object.metadata.uid) && markOfChild(pass, object);
    if (!mark) return undefined;
    if (!strays.has(object.metadata.uid)) strays.set(object.metadata.uid, { store, kind, object, mark, entries: [] });
    return strays.get(object.metadata.uid);
  };

  const selector = { [ownerLabel]: pass.owner.metadata.uid };
  const places = declaredPlaces(pass);
  for (const { store, kind, namespace, retired } of places) {
    pass.at = { syncer: 'prune', phase: 'read', object: kind.plural };
    const objects = await store.list(kind, { namespace, selector }, source).catch((error: unknown) => {
      if (retired && (isDenied(error) || isUnserved(error))) return [];
      throw error;
    });
    for (const object of objects) consider(store, kind, object);
  }

  const listed = [...strays.values()];
  for (const [id, entry] of pass.inventory) {
    if (pass.wanted.has(id) || !pass.isEvaluated(entry.syncer)) continue;
    const found = entry.patched ? undefined : await follow(pass, id, entry, places, listed);
    if (found === 'unreachable') continue;
    const child = found && consider(found.store, found.kind, found.object);
    if (child) child.entries.push(id);
    else pass.inventory.delete(id);
  }
  return [...strays.values()];
}

interface Place {
  readonly store: Store;
  readonly kind: KindInfo;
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
    const { kind, cluster } = placeOfUse(use, scope.store().cluster);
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

type Found = Pick<Child, 'store' | 'kind'> & { readonly object: StoredObject | undefined };

async function follow(
  pass: Pass,
  id: string,
  entry: InventoryEntry,
  places: Place[],
  listed: Child[],
): Promise<Found | 'unreachable' | undefined> {
  const { scope, owner } = pass;
  const warned = `unreachable ${owner.metadata.uid} ${id}`;
  if (scope.memory.has(warned)) return 'unreachable';
  try {
    const store = scope.store(entry.cluster);
    const isEntry = ({ object: { metadata }, ...child }: Child): boolean =>
      child.store === store &&
      groupKind(child.kind) === groupKind(entry) &&
      metadata.name === entry.name &&
      metadata.namespace === entry.namespace;
    const known = listed.find(isEntry);
    if (known) return known;
    pass.at = { syncer: entry.syncer, phase: 'read', object: entry.kind };
    const kind =
      places.find((place) => groupKind(place.kind) === groupKind(entry))?.kind ?? (await store.resolve(entry));
    return { store, kind, object: await read(scope, pass.aim(targetOf(entry.syncer, store, kind, entry)), 'server') };
  } catch (error) {
    if (isDenied(error) || error instanceof ConfigError) return warnUnreachable(pass, id, entry);
    // What cannot be asked for does not exist: its kind is gone, or a tenant made the entry up.
    if (isUnserved(error) || !isRetryable(error)) return undefined;
    throw error;
  }
}

export function warnUnreachable({ scope, owner }: Pass, id: string, entry: InventoryEntry): 'unreachable' {
  const where = entry.cluster === undefined ? '' : ` in cluster ${entry.cluster}`;
  const message = `Cannot prune ${entry.kind} ${entry.name}${where}, which the operator can no longer reach: list its kind under retired`;
  scope.memory.set(`unreachable ${owner.metadata.uid} ${id}`, 'warned');
  scope.log.warn({ syncer: entry.syncer }, message);
  scope.event(owner, { type: 'Warning', reason: 'PruneSkipped', message });
  return 'unreachable';
}

function isUnserved(error: unknown): boolean {
  return error instanceof ApiError && error.reason === 'KindNotServed';
}
