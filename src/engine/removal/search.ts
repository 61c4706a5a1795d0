import { formatKey, groupKind, type KindRef, type Resource } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { ConfigError, isRetryable } from '../../support/errors.js';
import { groupBy } from '../../support/group-by.js';
import { asFailure, causeOf, during, isDenied, isUnserved, type Failure } from '../failure.js';
import { entryOf, Inventory, type InventoryEntry } from '../pass/inventory.js';
import type { Synced } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { noRestraint } from '../restraint.js';
import type { Query, Source, Store } from '../stores/store.js';
import { targetOf } from '../target.js';
import {
  bucketLabel,
  bucketOf,
  identify,
  annotationOf,
  operatorLabel,
  ownerLabel,
} from '../writes/ownership-annotation.js';
import { provenAnnotation } from '../writes/ownership.js';
import type { Unasked, Unseen } from './candidate.js';
import { contentTestOf } from './consequences.js';
import { declaredSites, type Site } from './sites.js';

/** What a search for children found, and where it could not look. */
export interface Search {
  /** The children that no step has asked for. */
  readonly children: readonly Unasked[];
  /** The inventory's entries in places that the operator may not, or cannot, list any more. */
  readonly unreachable: readonly InventoryEntry[];
  /** The entries that are left to a later pass: beyond the bound on look-ups, or in a cluster that is down. */
  readonly postponed: readonly InventoryEntry[];
  /** The declared places that could not be listed, and may hold children that the inventory does not tell of. */
  readonly unlisted: readonly Site[];
  /** The other clusters that did not answer. */
  readonly silent: ReadonlyMap<Store, Failure>;
}

// A tenant can edit the inventory, so it must not be able to order any number of requests in one pass.
const mostLookUps = 32;
// With more namespaces than this, one list of all namespaces is cheaper.
const mostNamespacesApart = 8;
// A missing permission may be granted, and each attempt costs one refused request.
const askAgainAfterMs = 3_600_000;

/**
 * Finds the owner's children by their labels, and leaves out those in `synced`. The declared kinds are searched even if
 * the inventory was lost. The inventory only points to kinds and places that are no longer declared.
 */
export async function searchChildren(pass: Pass, synced: readonly Synced[], source: Source): Promise<Search> {
  const { scope, owner } = pass;
  const seen = new Set(synced.filter(({ owned }) => owned).map(({ object }) => object.metadata.uid));
  const listed = groupBy(
    pass.inventory.entries.filter(({ patched }) => !patched),
    groupKind,
  );
  const children: Unasked[] = [];
  const silent = new Map<Store, Failure>();
  const list = async ({ store, kind, namespace }: Site, query: Query, from: Source): Promise<void> => {
    const where = { syncer: 'prune', object: kind.plural };
    const knownIn = listed[groupKind(kind)]?.map((entry) => entry.namespace);
    for (const object of await during(where, 'read', () => store.list(kind, { ...query, namespace, knownIn }, from))) {
      const child = seen.has(object.metadata.uid) ? undefined : asChild(pass, store, kind, object);
      if (child) children.push(child);
      seen.add(object.metadata.uid);
    }
  };
  const noteSilence = (store: Store, error: unknown): void => {
    if (store === scope.store() || isUnserved(error) || !isRetryable(causeOf(error))) throw error;
    silent.set(store, asFailure(error, { syncer: 'prune', object: `cluster ${store.cluster}`, phase: 'read' }));
  };

  // By the bucket of the owner's name and not by its uid, which also finds what an earlier owner of that name has left.
  const selector = { [operatorLabel]: scope.operator, [bucketLabel]: String(bucketOf(formatKey(owner.metadata))) };
  // A 404 for one version does not mean that the kind is gone. What another version shows is spared, and never pruned.
  const hiddenIn = async (store: Store, kind: KindRef, namespace: string | undefined): Promise<StoredObject[]> => {
    const where = { syncer: 'prune', object: kind.kind };
    const objects = await during(where, 'read', () => store.listAnyVersion(kind, { namespace, selector }));
    return objects.filter(
      (object) => !seen.has(object.metadata.uid) && annotationOf(object)?.owner === identify(owner, owner.metadata),
    );
  };
  const declared = declaredSites(pass);
  const [unserved, denied] = [new Set<Site>(), new Set<Site>()];
  const unlisted: Site[] = [];
  const noteDenial = (site: Site): void => {
    // A denial can last, so there the inventory is believed, if the owner has one.
    if (pass.inventory.entries.length === 0) unlisted.push(site);
  };
  for (const site of declared) {
    const onPassedOver = (namespace: string | undefined): void => noteDenial({ ...site, namespace });
    if (!silent.has(site.store))
      await list(site, { selector, onPassedOver }, source).catch((error: unknown) => {
        const isExcused = (site.excuses.unserved && isUnserved(error)) || (site.excuses.denied && isDenied(error));
        if (!isExcused) noteSilence(site.store, error);
        else (isUnserved(error) ? unserved : denied).add(site);
      });
    if (silent.has(site.store)) unlisted.push(site);
    else if (denied.has(site)) noteDenial(site);
  }

  /** Gives false if there are children that the entry's version no longer shows. */
  const lookUp = async (store: Store, entry: KindRef, namespaces: (string | undefined)[]): Promise<boolean> => {
    try {
      const kind = await store.resolve(entry);
      for (const namespace of namespaces)
        await list({ store, kind, namespace }, { selector: { [ownerLabel]: owner.metadata.uid } }, 'server');
    } catch (error) {
      if (!isUnserved(error)) throw error;
      for (const namespace of namespaces) if ((await hiddenIn(store, entry, namespace)).length > 0) return false;
    }
    return true;
  };
  const [unreachable, postponed]: [InventoryEntry[], InventoryEntry[]] = [[], []];
  const wanted = new Inventory(synced.map(entryOf));
  const unasked = pass.inventory.entries.filter((entry) => !entry.patched && !wanted.has(entry));
  let lookUps = 0;
  for (const entries of Object.values(
    groupBy(unasked, ({ cluster, apiVersion, kind }) => `in ${cluster} ${apiVersion} ${kind}`),
  )) {
    const [first] = entries as [InventoryEntry];
    const unreachableKey = `unreachable ${owner.metadata.uid} ${first.cluster} ${groupKind(first)}`;
    const giveUp = (): void => {
      scope.memory.set(unreachableKey, 'yes', { ttl: askAgainAfterMs });
      unreachable.push(...entries);
    };
    let store: Store | undefined;
    try {
      store = scope.store(first.cluster);
      const covered = declared
        .filter((site) => site.store === store && groupKind(site.kind) === groupKind(first))
        .filter((site) => !denied.has(site) && !unserved.has(site));
      const elsewhere = entries.filter(
        ({ namespace }) => !covered.some((site) => (site.namespace ?? namespace) === namespace),
      );
      const namespaces = [...new Set(elsewhere.map(({ namespace }) => namespace))];
      const lists = namespaces.length > mostNamespacesApart ? [undefined] : namespaces;
      if (scope.memory.has(unreachableKey) && !pass.handle.isLeaving) unreachable.push(...elsewhere);
      else if (silent.has(store) || (lists.length > 0 && lookUps >= mostLookUps)) postponed.push(...entries);
      else if (lists.length > 0) {
        lookUps += lists.length;
        if (!(await lookUp(store, first, lists))) giveUp();
      }
    } catch (error) {
      const cause = causeOf(error);
      if (!store || isDenied(error) || cause instanceof ConfigError) giveUp();
      else if (isRetryable(cause) && !isUnserved(error)) {
        noteSilence(store, error);
        postponed.push(...entries);
      }
      // What cannot even be asked for does not exist: its kind is gone, or a tenant made the entry up.
    }
  }
  // A settled owner must cost no request, so this is asked only while a Namespace, a CRD or an upgrade depends on it.
  const isAtStake = scope.restraint !== noRestraint || children.some(({ object }) => contentTestOf(object));
  for (const site of isAtStake ? unserved : [])
    for (const { metadata } of await hiddenIn(site.store, site.kind, site.namespace))
      unlisted.push({ ...site, namespace: metadata.namespace });
  return { children, unreachable, postponed, unlisted, silent };
}

/** The children that a search could not check, in the clusters that the operator still has. */
export function unseenBy({ scope }: Pass, { unreachable, postponed, unlisted }: Search): Unseen[] {
  const known = [...unreachable, ...postponed]
    .filter(({ cluster }) => cluster === undefined || scope.clusters.includes(cluster))
    .map((entry) => ({ store: scope.store(entry.cluster), id: identify(entry, entry) }));
  const possible = unlisted.map(({ store, kind, namespace = '*' }) => ({
    store,
    id: identify(kind, { namespace: kind.namespaced ? namespace : undefined, name: '*' }),
  }));
  return [...known, ...possible];
}

/** The object as a candidate, if its annotation proves that this controller made it for an owner of this name. */
function asChild(
  { scope, controller, owner }: Pass,
  store: Store,
  kind: Resource,
  object: StoredObject,
): Unasked | undefined {
  // Most objects in the bucket are other owners', which their references show without any parsing.
  const { labels, ownerReferences = [], deletionTimestamp } = object.metadata;
  if (labels?.[ownerLabel] !== owner.metadata.uid && (ownerReferences.length > 0 || deletionTimestamp))
    return undefined;
  const annotation = annotationOf(object);
  const isLocal = store === scope.store();
  if (annotation?.syncer === undefined || annotation.owner !== identify(owner, owner.metadata)) return undefined;
  const isOurs = (current: StoredObject, ownerUid: string): boolean =>
    provenAnnotation(current, scope.operator, ownerUid)?.controller === controller.name;
  if (!isOurs(object, annotation.ownerUid)) return undefined;
  // In another cluster, a child with another uid may belong to a third cluster's owner of this name.
  if (annotation.ownerUid !== owner.metadata.uid && !isLocal) return undefined;

  // A child that another syncer has taken over meanwhile is wanted.
  const proof = (current: StoredObject): boolean =>
    isOurs(current, owner.metadata.uid) &&
    !annotationOf(current)?.keep &&
    annotationOf(current)?.syncer === annotation.syncer;
  const target = targetOf(annotation.syncer, store, kind, object.metadata);
  return { type: 'child', target, object: scope.secrets.learn(object), annotation, isLocal, proof };
}
