import { formatKey, groupKind, type KindRef, type ObjectKey, type Resource } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { isApiError, KubeSyncerError } from '../../support/errors.js';
import { digest, freeze } from '../../support/json.js';
import type { Patch, Query, Store } from './store.js';

const idOf = (kind: KindRef, key: ObjectKey): string => `${groupKind(kind)} ${formatKey(key)}`;

/**
 * Keeps writes in memory. Over a store that makes dry runs it gives a plan, with the server's defaults and refusals;
 * over nothing it renders offline.
 */
export class PreviewStore implements Store {
  /** `undefined` is an object that was deleted here. */
  readonly #overlay = new Map<string, StoredObject | undefined>();
  #version = 0;

  constructor(
    readonly cluster: string,
    private readonly dryRun?: Store,
  ) {}

  get defaultNamespace(): string {
    return this.dryRun?.defaultNamespace ?? 'default';
  }

  /** Makes an object exist here, with what a server would add to its metadata. */
  put(object: KubeObject): StoredObject {
    const id = idOf(object, object.metadata);
    const uid = object.metadata.uid ?? digest(id, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    const metadata = {
      creationTimestamp: '1970-01-01T00:00:00Z',
      ...object.metadata,
      uid,
      resourceVersion: `preview-${++this.#version}`,
    };
    const stored = freeze({ ...object, metadata });
    this.#overlay.set(id, stored);
    return stored;
  }

  async resolve(kind: KindRef): ReturnType<Store['resolve']> {
    if (!this.dryRun)
      throw new KubeSyncerError(`${groupKind(kind)} is not a declared kind, and there is no server to ask`);
    return await this.dryRun.resolve(kind);
  }

  async get(resource: Resource, key: ObjectKey): Promise<StoredObject | undefined> {
    const id = idOf(resource, key);
    return this.#overlay.has(id) ? this.#overlay.get(id) : await this.dryRun?.get(resource, key, 'server');
  }

  async list(resource: Resource, query: Query): Promise<StoredObject[]> {
    const stored = (await this.dryRun?.list(resource, query, 'server')) ?? [];
    const written = [...this.#overlay.values()].filter(
      (object): object is StoredObject =>
        object !== undefined &&
        groupKind(object) === groupKind(resource) &&
        (query.namespace === undefined || object.metadata.namespace === query.namespace) &&
        matchesSelector(query.selector ?? {}, object.metadata.labels),
    );
    return [...stored.filter(({ metadata }) => !this.#overlay.has(idOf(resource, metadata))), ...written];
  }

  async create(resource: Resource, object: KubeObject, options?: { dryRun: boolean }): Promise<StoredObject> {
    if (options?.dryRun && this.dryRun) return this.dryRun.create(resource, object);
    const replacesDeleted = this.#overlay.has(idOf(resource, object.metadata));
    const namespaceIsPlanned = this.#overlay.has(
      idOf({ apiVersion: 'v1', kind: 'Namespace' }, { name: object.metadata.namespace ?? '' }),
    );
    const answer = await this.dryRun?.create(resource, object).catch((error: unknown) => {
      // The server has not seen the earlier changes of this plan.
      if (!((replacesDeleted && isApiError(error, 409)) || (namespaceIsPlanned && isApiError(error, 404)))) throw error;
    });
    return this.put(answer ?? object);
  }

  async patch(resource: Resource, patch: Patch): Promise<StoredObject> {
    if (!this.dryRun || this.#overlay.has(idOf(resource, patch.current.metadata))) return this.put(patch.desired);
    // A dry run answers with the old version, so the content has to tell whether anything changed.
    const answer = await this.dryRun.patch(resource, patch);
    this.#overlay.set(idOf(resource, answer.metadata), answer);
    return answer;
  }

  async delete(resource: Resource, object: StoredObject, guard: { unchanged: boolean }): Promise<undefined> {
    const id = idOf(resource, object.metadata);
    if (!this.#overlay.has(id)) await this.dryRun?.delete(resource, object, guard);
    this.#overlay.set(id, undefined);
  }
}
