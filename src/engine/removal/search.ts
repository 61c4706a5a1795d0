import { formatKey, groupKind, type KindRef, type Resource } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { ConfigError, isRetryable } from '../../support/errors.js';
import { groupBy } from '../../support/group-by.js';
import { asFailure, causeOf, during, isDenied, isUnserved, type Failure } from '../failure.js';
import { entryOf, Inventory, type InventoryEntry } from '../pass/inventory.js';
import { syncedIn, type Outcomes, type Synced } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { askAgainAfterMs } from '../scope.js';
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
import { isContainer } from './consequences.js';
import { withAwaitedPeers } from './hand-over.js';
import { withHeirs } from './heirs.js';
import { declaredSites, type DeclaredSite, type Site } from './sites.js';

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

/**
 * Finds the owner's children by their labels, and leaves out those that were synced. The declared kinds are searched
 * even if the inventory was lost. The inventory only points to kinds and places that are no longer declared.
 */
export async function searchChildren(pass: Pass, outcomes: Outcomes, source: Source): Promise<Search> {
  const search = await new ChildSearch(pass, syncedIn(outcomes)).run(source);
  return { ...search, children: await withAwaitedPeers(pass, withHeirs(pass, outcomes, search.children)) };
}

class ChildSearch {
  readonly #children: Unasked[] = [];
  readonly #unreachable: InventoryEntry[] = [];
  readonly #postponed: InventoryEntry[] = [];
  readonly #unlisted: Site[] = [];
  readonly #silent = new Map<Store, Failure>();
  /** The declared sites that were neither denied nor unserved, so that the inventory adds nothing to them. */
  readonly #covered: Site[] = [];
  readonly #unserved: Site[] = [];
  readonly #seen: Set<string>;
  readonly #entriesByKind: Partial<Record<string, InventoryEntry[]>>;
  readonly #selector: Record<string, string>;
  #lookUps = 0;

  constructor(
    private readonly pass: Pass,
    private readonly synced: readonly Synced[],
  ) {
    const { scope, owner, inventory } = pass;
    this.#seen = new Set(synced.filter(({ owned }) => owned).map(({ object }) => object.metadata.uid));
    this.#entriesByKind = groupBy(
      inventory.entries.filter(({ patched }) => !patched),
      groupKind,
    );
    // By the bucket of the owner's name and not by its uid, which also finds what an earlier owner of that name has left.
    this.#selector = { [operatorLabel]: scope.operator, [bucketLabel]: String(bucketOf(formatKey(owner.metadata))) };
  }

  async run(source: Source): Promise<Search> {
    for (const site of declaredSites(this.pass)) await this.#searchDeclared(site, source);

    const wanted = new Inventory(this.synced.map(entryOf));
    const unasked = this.pass.inventory.entries.filter((entry) => !entry.patched && !wanted.has(entry));
    const byKind = groupBy(unasked, ({ cluster, apiVersion, kind }) => `in ${cluster} ${apiVersion} ${kind}`);
    for (const entries of Object.values(byKind)) await this.#followInventory(entries);

    await this.#searchOtherVersions();
    return {
      children: this.#children,
      unreachable: this.#unreachable,
      postponed: this.#postponed,
      unlisted: this.#unlisted,
      silent: this.#silent,
    };
  }

  async #searchDeclared(site: DeclaredSite, source: Source): Promise<void> {
    const onPassedOver = (namespace: string | undefined): void => this.#noteDenial({ ...site, namespace });
    try {
      if (!this.#silent.has(site.store)) await this.#list(site, { selector: this.#selector, onPassedOver }, source);
    } catch (error) {
      if (site.mayBeUnserved && isUnserved(error)) return void this.#unserved.push(site);
      if (site.isRetired && isDenied(error)) return this.#noteDenial(site);
      this.#noteSilence(site.store, error);
    }
    this.#covered.push(site);
    if (this.#silent.has(site.store)) this.#unlisted.push(site);
  }

  /** Looks for the entries of one kind, version and cluster, in the namespaces that no declared site has covered. */
  async #followInventory(entries: readonly InventoryEntry[]): Promise<void> {
    const { scope, owner, handle } = this.pass;
    const [first] = entries as [InventoryEntry];
    const unreachableKey = `unreachable ${owner.metadata.uid} ${first.cluster} ${groupKind(first)}`;
    const giveUp = (): void => {
      scope.memory.set(unreachableKey, 'yes', { ttl: askAgainAfterMs });
      this.#unreachable.push(...entries);
    };
    let store: Store | undefined;
    try {
      store = scope.store(first.cluster);
      const covered = this.#covered.filter((site) => site.store === store && groupKind(site.kind) === groupKind(first));
      const elsewhere = entries.filter(
        ({ namespace }) => !covered.some((site) => (site.namespace ?? namespace) === namespace),
      );
      const namespaces = [...new Set(elsewhere.map(({ namespace }) => namespace))];
      const lists = namespaces.length > mostNamespacesApart ? [undefined] : namespaces;
      if (scope.memory.has(unreachableKey) && !handle.isLeaving) this.#unreachable.push(...elsewhere);
      else if (this.#silent.has(store) || (lists.length > 0 && this.#lookUps >= mostLookUps))
        this.#postponed.push(...entries);
      else if (lists.length > 0 && !(await this.#lookUp(store, entries, lists))) giveUp();
    } catch (error) {
      const cause = causeOf(error);
      if (!store || isDenied(error) || cause instanceof ConfigError) giveUp();
      else if (isRetryable(cause) && !isUnserved(error)) {
        this.#noteSilence(store, error);
        this.#postponed.push(...entries);
      }
      // What cannot even be asked for does not exist: its kind is gone, or a tenant made the entry up.
    }
  }

  /** Gives false if there are children that the entry's version no longer shows. */
  async #lookUp(
    store: Store,
    entries: readonly InventoryEntry[],
    namespaces: readonly (string | undefined)[],
  ): Promise<boolean> {
    const [entry] = entries as [InventoryEntry];
    const { scope, owner, handle } = this.pass;
    // A bundle's entries outlast their kind, and a settled owner must cost no request.
    const goneKey = `gone ${owner.metadata.uid} ${store.cluster} ${entry.apiVersion} ${entry.kind}`;
    const isStillUnserved = this.#unserved.some(
      (site) => site.store === store && site.kind.apiVersion === entry.apiVersion && site.kind.kind === entry.kind,
    );
    if (isStillUnserved && scope.memory.has(goneKey) && !handle.isLeaving) return true;
    this.#lookUps += namespaces.length;
    try {
      const kind = await store.resolve(entry);
      // A tenant can make entries up, so they are looked up by the owner's uid.
      const selector = { [ownerLabel]: owner.metadata.uid };
      for (const namespace of namespaces) await this.#list({ store, kind, namespace }, { selector }, 'server');
    } catch (error) {
      if (!isUnserved(error)) throw error;
      for (const namespace of namespaces) if ((await this.#hiddenIn(store, entry, namespace)).length > 0) return false;
      scope.memory.set(goneKey, 'yes', { ttl: askAgainAfterMs });
    }
    return true;
  }

  /** A settled owner must cost no request, so this is asked only while a Namespace, a CRD or the restraint depends on it. */
  async #searchOtherVersions(): Promise<void> {
    if (!this.pass.scope.restraint.needsEveryChild && !this.#children.some(({ object }) => isContainer(object))) return;
    for (const site of this.#unserved) {
      for (const { metadata } of await this.#hiddenIn(site.store, site.kind, site.namespace))
        this.#unlisted.push({ ...site, namespace: metadata.namespace });
    }
  }

  /** A 404 for one version does not mean that the kind is gone. What another version shows is spared, and never pruned. */
  async #hiddenIn(store: Store, kind: KindRef, namespace: string | undefined): Promise<StoredObject[]> {
    const objects = await during({ syncer: 'prune', object: kind.kind }, 'read', () =>
      store.listAnyVersion(kind, { namespace, selector: this.#selector }),
    );
    const { owner } = this.pass;
    return objects.filter(
      (object) =>
        !this.#seen.has(object.metadata.uid) && annotationOf(object)?.owner === identify(owner, owner.metadata),
    );
  }

  async #list({ store, kind, namespace }: Site, query: Query, source: Source): Promise<void> {
    const knownIn = this.#entriesByKind[groupKind(kind)]?.map((entry) => entry.namespace);
    const objects = await during({ syncer: 'prune', object: kind.plural }, 'read', () =>
      store.list(kind, { ...query, namespace, knownIn }, source),
    );
    for (const object of objects) {
      const child = this.#seen.has(object.metadata.uid) ? undefined : asChild(this.pass, store, kind, object);
      if (child) this.#children.push(child);
      this.#seen.add(object.metadata.uid);
    }
  }

  /** A denial can last, so there the inventory is believed, if the owner has one. */
  #noteDenial(site: Site): void {
    if (this.pass.inventory.entries.length === 0) this.#unlisted.push(site);
  }

  /** Only another cluster may be down. Any other error fails the pass. */
  #noteSilence(store: Store, error: unknown): void {
    if (store === this.pass.scope.store() || isUnserved(error) || !isRetryable(causeOf(error))) throw error;
    this.#silent.set(store, asFailure(error, { syncer: 'prune', object: `cluster ${store.cluster}`, phase: 'read' }));
  }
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
  // Most objects in the bucket are other owners', which their controller reference shows without any parsing.
  const { labels, ownerReferences = [], deletionTimestamp } = object.metadata;
  const isControlled = ownerReferences.some((reference) => reference.controller);
  if (labels?.[ownerLabel] !== owner.metadata.uid && (isControlled || deletionTimestamp)) return undefined;
  const annotation = annotationOf(object);
  const isLocal = store === scope.store();
  if (annotation?.syncer === undefined || annotation.owner !== identify(owner, owner.metadata)) return undefined;
  const isOurs = (current: StoredObject, ownerUid: string): boolean =>
    provenAnnotation(current, scope.operator, ownerUid)?.controller === controller.name;
  if (!isOurs(object, annotation.ownerUid)) return undefined;
  // In another cluster, a child with another uid may belong to a third cluster's owner of this name.
  // A kept one counts all the same: it is never deleted, and its Namespace or CRD has to stay after a restore too.
  if (annotation.ownerUid !== owner.metadata.uid && !isLocal && !annotation.keep) return undefined;

  // A child that another syncer has taken over meanwhile is wanted.
  const proof = (current: StoredObject): boolean =>
    isOurs(current, owner.metadata.uid) &&
    !annotationOf(current)?.keep &&
    annotationOf(current)?.syncer === annotation.syncer;
  const target = targetOf(annotation.syncer, store, kind, object.metadata);
  return { type: 'child', target, object: scope.secrets.learn(object), annotation, isLocal, proof };
}
