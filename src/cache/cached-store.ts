import pLimit from 'p-limit';
import type { DeleteOptions, Patch, Query, Source, Store } from '../engine/stores/store.js';
import { bucketLabel, ownerLabel } from '../engine/writes/ownership-annotation.js';
import type { KindRef, ObjectKey, Resource } from '../kinds/kind.js';
import { matchesSelector } from '../kinds/selector.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { ConnectionError, isApiError } from '../support/errors.js';
import { getOwn } from '../support/json.js';
import type { Dependency, Reader } from './dependencies.js';
import type { InformerGroup } from './informer-group.js';
import type { Cache } from './cache.js';
import { deletion, transition } from './own-writes.js';
import { isAtLeast } from './versions.js';

// One GET costs about as much as this many objects in a list.
const listedObjectsPerGet = 20;
const mostGetsAtOnce = 8;
const mostNamespacesAllAsked = 8;

/**
 * Answers one pass from the cache, notes what it reads, and shows it its own writes. It never answers from an informer
 * that has lost touch: it asks the server at first, and fails once the informer has been stale for some time.
 */
export class CachedStore implements Store {
  constructor(
    private readonly live: Store,
    private readonly cache: Cache,
    private readonly reader: Reader,
    /** Collects the transitions that this pass makes. */
    private readonly written: Set<string>,
  ) {}

  get cluster(): string {
    return this.live.cluster;
  }

  get defaultNamespace(): string {
    return this.live.defaultNamespace;
  }

  exec(...call: Parameters<Store['exec']>): ReturnType<Store['exec']> {
    return this.live.exec(...call);
  }

  resolve(kind: KindRef): ReturnType<Store['resolve']> {
    return this.live.resolve(kind);
  }

  async get(kind: Resource, key: ObjectKey, source: Source): Promise<StoredObject | undefined> {
    if (source === 'settings') return this.#getSettings(kind, key);
    const groups = this.#groupsFor(kind, key.namespace);
    if (source === 'server') {
      failIfUnreachable(groups, key.namespace);
      return this.#fetch(kind, key);
    }
    const children = groups.find(({ spec }) => spec.holds === 'children');
    if (source === 'children') return canAnswer(children, key.namespace) ? children?.get(key) : this.#fetch(kind, key);

    const dependency = this.reader.object(this.cluster, kind, key);
    // Two watches never run in step, so a child is taken from its own informer, without asking the other.
    const child = children?.isCurrent(key.namespace) ? children.get(key) : undefined;
    if (child) return child;
    const complete = groups.find(({ spec }) => spec.selector === undefined);
    if (!complete || !canAnswer(complete, key.namespace)) return this.#fetch(kind, key);
    const known = complete.get(key);
    if (!known || complete.spec.holds === 'objects') return known;
    return (dependency.content = contentOf(known, groups, dependency.content) ?? (await this.#fetch(kind, key)));
  }

  async list(kind: Resource, query: Query, source: Source): Promise<StoredObject[]> {
    const groups = this.#groupsFor(kind, query.namespace);
    const children = groups.find(({ spec }) => spec.holds === 'children');
    const asksForChildren =
      source !== 'cache' && [ownerLabel, bucketLabel].some((label) => getOwn(query.selector, label));
    if (children && asksForChildren) return this.#listChildren(children, query, source);
    const complete = source === 'cache' ? groups.find(({ spec }) => spec.selector === undefined) : undefined;
    if (!complete) {
      failIfUnreachable(groups, query.namespace);
      return this.live.list(kind, query, 'server');
    }

    this.reader.query(this.cluster, kind, query);
    if (!canAnswer(complete, query.namespace)) return this.live.list(kind, query, 'server');
    const matching = complete.list(query);
    return complete.spec.holds === 'objects' ? matching : this.#withContent(kind, query, matching);
  }

  listAnyVersion(kind: KindRef, query: Query): Promise<StoredObject[]> {
    return this.live.listAnyVersion(kind, query);
  }

  async create(kind: Resource, object: KubeObject, options?: { dryRun: boolean }): Promise<StoredObject> {
    const created = await this.#writing(kind, object, this.live.create(kind, object, options));
    if (!options?.dryRun) this.#wrote(kind, undefined, created);
    return created;
  }

  async patch(kind: Resource, patch: Patch): Promise<StoredObject> {
    const patched = await this.#writing(kind, patch.current, this.live.patch(kind, patch));
    const { deletionTimestamp, deletionGracePeriodSeconds, finalizers = [] } = patched.metadata;
    // Removing the last finalizer deletes the object, although the answer still shows it.
    if (
      deletionTimestamp &&
      !deletionGracePeriodSeconds &&
      finalizers.length === 0 &&
      patch.current.metadata.finalizers?.length
    ) {
      for (const group of this.cache.of(this.cluster, kind))
        group.assumeDeleted(patched.metadata, patched.metadata.uid);
    } else {
      this.#wrote(kind, patch.current, patched);
    }
    return patched;
  }

  async delete(kind: Resource, object: StoredObject, guard: DeleteOptions): Promise<StoredObject | undefined> {
    const lingering = await this.live.delete(kind, object, guard);
    if (lingering) {
      this.#wrote(kind, object, lingering);
    } else {
      this.written.add(deletion(object));
      for (const group of this.cache.of(this.cluster, kind)) group.assumeDeleted(object.metadata, object.metadata.uid);
    }
    return lingering;
  }

  #groupsFor(kind: Resource, namespace: string | undefined): InformerGroup[] {
    return this.cache
      .of(this.cluster, kind)
      .filter((group) => group.spec.holds !== 'settings' && group.covers(namespace));
  }

  /** No other read uses this cache, or a syncer whose namespace a tenant chooses could reach the operator's own. */
  async #getSettings(kind: Resource, key: ObjectKey): Promise<StoredObject | undefined> {
    const group = this.cache.of(this.cluster, kind).find(({ spec }) => spec.holds === 'settings');
    const dependency = this.reader.object(this.cluster, kind, key);
    const isCached = canAnswer(group, key.namespace);
    const known = isCached ? group?.get(key) : undefined;
    if (isCached && !known) return undefined;
    const held = known && contentOf(known, [], dependency.content);
    return (dependency.content = held ?? (await this.live.get(kind, key, 'settings')));
  }

  /**
   * A search of all namespaces leaves out those that the operator has lost access to, unless a child is known there.
   * Among many namespaces, the server is asked only about those where a child is known or the cache may lack one.
   */
  async #listChildren(
    children: InformerGroup,
    { namespace, selector, knownIn, onPassedOver }: Query,
    source: Source,
  ): Promise<StoredObject[]> {
    if (source === 'children' && children.isCurrent(undefined)) return children.list({ selector });
    const namespaces = namespace === undefined ? [...children.informers.keys()] : [namespace];
    let denials = 0;
    const lists = namespaces.map(async (each) => {
      const query = { namespace: each, selector };
      const isKnownThere = (): boolean => knownIn?.includes(each) === true || children.list(query).length > 0;
      try {
        if (source === 'children' && canAnswer(children, each)) return children.list(query);
        if (namespaces.length > mostNamespacesAllAsked && children.isComplete(each) && !isKnownThere()) return [];
        failIfUnreachable([children], each);
        return await this.live.list(children.spec.kind, query, 'server');
      } catch (error) {
        if (!isApiError(error, 403) || ++denials === namespaces.length || isKnownThere()) throw error;
        onPassedOver?.(each);
        return [];
      }
    });
    return (await Promise.all(lists)).flat();
  }

  /** Completes objects that are known by their metadata. Only those that have changed are fetched, if they are few. */
  async #withContent(kind: Resource, query: Query, matching: readonly StoredObject[]): Promise<StoredObject[]> {
    const groups = this.#groupsFor(kind, query.namespace);
    const dependencyOn = ({ metadata }: StoredObject): Dependency => this.reader.object(this.cluster, kind, metadata);
    const [held, missing]: [StoredObject[], StoredObject[]] = [[], []];
    for (const known of matching) {
      const dependency = dependencyOn(known);
      dependency.content = contentOf(known, groups, dependency.content);
      if (dependency.content) held.push(dependency.content);
      else missing.push(known);
    }
    if (missing.length === 0) return held;

    const hold = (object: StoredObject): StoredObject => (dependencyOn(object).content = object);
    if (missing.length > Math.ceil(matching.length / listedObjectsPerGet))
      return (await this.live.list(kind, query, 'server')).map(hold);
    const fetched = await pLimit(mostGetsAtOnce).map(missing, ({ metadata }) => this.#fetch(kind, metadata));
    const stillMatching = fetched.flatMap((object) =>
      object && matchesSelector(query.selector ?? {}, object.metadata.labels) ? hold(object) : [],
    );
    return [...held, ...stillMatching];
  }

  async #fetch(kind: Resource, key: ObjectKey): Promise<StoredObject | undefined> {
    const groups = this.#groupsFor(kind, key.namespace);
    // Taken beforehand: an object that appears during the request is not the one that was found missing.
    const uids = groups.map((group) => group.get(key)?.metadata.uid);
    const object = await this.live.get(kind, key, 'server');
    if (object) this.#show(kind, object);
    else groups.forEach((group, index) => uids[index] && group.assumeDeleted(key, uids[index]));
    return object;
  }

  #writing(kind: Resource, { metadata }: KubeObject, write: Promise<StoredObject>): Promise<StoredObject> {
    return write.catch((error: unknown) => {
      for (const group of this.cache.of(this.cluster, kind)) group.doubt(metadata.namespace);
      throw error;
    });
  }

  #wrote(kind: Resource, before: StoredObject | undefined, after: StoredObject): void {
    this.written.add(transition(before, after));
    this.#show(kind, after);
  }

  #show(kind: Resource, object: StoredObject): void {
    for (const group of this.cache.of(this.cluster, kind)) group.assume(object);
    this.reader.refresh(this.cluster, object);
  }
}

/** Whether to read from the group rather than from the server. It throws if the pass should do neither. */
function canAnswer(group: InformerGroup | undefined, namespace: string | undefined): boolean {
  if (group?.isCurrent(namespace)) return true;
  const obstacle = group?.obstacle(namespace);
  if (obstacle) throw obstacle;
  return false;
}

/** A request to a cluster that is known to be down would only hold a worker until it times out. */
function failIfUnreachable(groups: readonly InformerGroup[], namespace: string | undefined): void {
  const obstacle = groups.map((group) => group.obstacle(namespace)).find((error) => error instanceof ConnectionError);
  if (obstacle) throw obstacle;
}

/** The whole of an object known by its metadata, if it is at hand in that version or a later one. */
function contentOf(
  { metadata }: StoredObject,
  groups: readonly InformerGroup[],
  held: StoredObject | undefined,
): StoredObject | undefined {
  const isGood = (whole: StoredObject | undefined): boolean =>
    whole?.metadata.uid === metadata.uid && isAtLeast(whole.metadata.resourceVersion, metadata.resourceVersion);
  if (isGood(held)) return held;
  return groups
    .filter((group) => group.spec.holds !== 'metadata' && group.isCurrent(metadata.namespace))
    .map((group) => group.get(metadata))
    .find(isGood);
}
