import type { ExecCommand, ExecResult } from '../../client/client.js';
import { formatKey, groupKind, type KindRef, type ObjectKey, type Resource } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { isApiError, KubeSyncerError } from '../../support/errors.js';
import { digest, freeze, getOwn, valueAt } from '../../support/json.js';
import { isWorkload } from '../removal/workloads.js';
import { bucketLabel, identify } from '../writes/ownership-annotation.js';
import type { DeleteOptions, Patch, Query, Source, Store } from './store.js';

const namespaces: KindRef = { apiVersion: 'v1', kind: 'Namespace' };
const crds: KindRef = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

/**
 * Keeps writes in memory. Over a store that makes dry runs it gives a plan, with the server's defaults and refusals.
 * Over nothing it renders offline.
 */
export class PreviewStore implements Store {
  /** `undefined` is an object that was deleted here. */
  readonly #overlay = new Map<string, StoredObject | undefined>();
  /** The overlay's ids by kind, and by kind and bucket, so that a list costs no more than what it may find. */
  readonly #index = new Map<string, Set<string>>();
  readonly #deletedKinds = new Set<string>();
  #version = 0;

  constructor(
    readonly cluster: string,
    private readonly dryRun?: Store,
    /** What has been put there exists here too. It is only read, so that many previews can share it. */
    private readonly base?: PreviewStore,
  ) {
    if (base) this.#version = base.#version;
  }

  get defaultNamespace(): string {
    return this.dryRun?.defaultNamespace ?? 'default';
  }

  /** Makes an object exist here, with what a server would add to its metadata. */
  put(object: KubeObject): StoredObject {
    const id = identify(object, object.metadata);
    const uid =
      object.metadata.uid ??
      digest(`${groupKind(object)} ${formatKey(object.metadata)}`, 32).replace(
        /(.{8})(.{4})(.{4})(.{4})/,
        '$1-$2-$3-$4-',
      );
    const resourceVersion = `preview-${++this.#version}`;
    const metadata = { creationTimestamp: '1970-01-01T00:00:00Z', ...object.metadata, uid, resourceVersion };
    return this.#keep(id, freeze({ ...object, metadata }));
  }

  async resolve(kind: KindRef): ReturnType<Store['resolve']> {
    if (this.dryRun) return await this.dryRun.resolve(kind);
    if ('plural' in kind) return { ...(kind as Resource), hasStatus: true };
    throw new KubeSyncerError(`${groupKind(kind)} is not a declared kind, and there is no server to ask`);
  }

  async get(resource: Resource, key: ObjectKey, source: Source = 'server'): Promise<StoredObject | undefined> {
    const id = identify(resource, key);
    if (this.#holds(id)) return this.#held(id);
    return await this.#serverFor(resource)?.get(resource, key, source);
  }

  async list(resource: Resource, query: Query, source: Source = 'server'): Promise<StoredObject[]> {
    const stored = (await this.#serverFor(resource)?.list(resource, query, source)) ?? [];
    const written = [...this.#idsUnder(indexKey(resource, query.selector))]
      .flatMap((id) => this.#held(id) ?? [])
      .filter(({ metadata }) => query.namespace === undefined || metadata.namespace === query.namespace)
      .filter(({ metadata }) => matchesSelector(query.selector ?? {}, metadata.labels));
    return [...stored.filter(({ metadata }) => !this.#holds(identify(resource, metadata))), ...written];
  }

  async listAnyVersion(kind: KindRef, query: Query): Promise<StoredObject[]> {
    return (await this.dryRun?.listAnyVersion(kind, query)) ?? [];
  }

  async create(resource: Resource, object: KubeObject, options?: { dryRun: boolean }): Promise<StoredObject> {
    const server = this.#serverFor(resource);
    if (options?.dryRun && server) return server.create(resource, object);
    const answer = await server?.create(resource, object).catch((error: unknown) => {
      if (!this.#isCuredByThisPlan(error, object)) throw error;
      return isApiError(error, 409) && isWorkload(object) ? withDefaults(server, resource, object) : undefined;
    });
    return this.put(answer ?? object);
  }

  async patch(resource: Resource, patch: Patch): Promise<StoredObject> {
    const id = identify(resource, patch.current.metadata);
    if (!this.dryRun || this.#holds(id)) return this.put(patch.desired);
    // A dry run answers with the old version, so the content has to tell whether anything changed.
    return this.#keep(id, await this.dryRun.patch(resource, patch));
  }

  async delete(resource: Resource, object: StoredObject, options: DeleteOptions): Promise<undefined> {
    const id = identify(resource, object.metadata);
    // A disruption budget only delays an eviction, so a plan shows it whatever the budget says now.
    if (!this.#holds(id) && !options.evict) await this.dryRun?.delete(resource, object, options);
    this.#overlay.set(id, undefined);
    this.#deletedKinds.add(groupKind(resource));
  }

  /** Only an external syncer that is `readOnly` runs in a preview, so its command is really run. */
  async exec(pod: ObjectKey, command: ExecCommand, signal: AbortSignal): Promise<ExecResult> {
    if (this.dryRun) return await this.dryRun.exec(pod, command, signal);
    throw new KubeSyncerError('there is no pod to run a command in: give the syncer a preview');
  }

  #holds(id: string): boolean {
    return this.#overlay.has(id) || (this.base !== undefined && this.base.#holds(id));
  }

  #held(id: string): StoredObject | undefined {
    return this.base && !this.#overlay.has(id) ? this.base.#held(id) : this.#overlay.get(id);
  }

  #idsUnder(key: string): Set<string> {
    return new Set([...(this.base ? this.base.#idsUnder(key) : []), ...(this.#index.get(key) ?? [])]);
  }

  #keep(id: string, object: StoredObject): StoredObject {
    this.#overlay.set(id, object);
    for (const key of [indexKey(object, undefined), indexKey(object, object.metadata.labels)])
      this.#index.set(key, (this.#index.get(key) ?? new Set<string>()).add(id));
    return object;
  }

  /** The server cannot be asked about a kind whose CRD this plan has only pretended to create. */
  #serverFor(resource: Resource): Store | undefined {
    const crd = this.#held(identify(crds, { name: `${resource.plural}.${resource.apiVersion.split('/')[0]}` }));
    return crd && !valueAt(crd, ['status', 'conditions']) ? undefined : this.dryRun;
  }

  /** The server has not seen this plan's earlier changes, and refuses a create that they would have made possible. */
  #isCuredByThisPlan(error: unknown, object: KubeObject): boolean {
    const { metadata } = object;
    if (isApiError(error, 409)) return this.#holds(identify(object, metadata));
    if (isApiError(error, 404)) return this.#holds(identify(namespaces, { name: metadata.namespace ?? '' }));
    const isTaken = isApiError(error, 403, 422) && /exceeded quota|already allocated/.test(error.message);
    return isTaken && this.#deletedKinds.has(groupKind(object));
  }
}

/** Tries a workload under another name. Without the server's defaults, its pod template would look changed. */
async function withDefaults(server: Store, resource: Resource, object: KubeObject): Promise<KubeObject> {
  const { name, ...metadata } = object.metadata;
  const answer = await server.create(resource, {
    ...object,
    metadata: { ...metadata, name: `dry-run-${digest(name, 16)}` },
  });
  return { ...answer, metadata: { ...answer.metadata, name } };
}

function indexKey(kind: KindRef, labels: object | undefined): string {
  return `${groupKind(kind)} ${String(getOwn(labels, bucketLabel))}`;
}
