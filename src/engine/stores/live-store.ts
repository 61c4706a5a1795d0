import type { Client, ExecCommand, ExecResult, WriteOptions } from '../../client/client.js';
import type { KindRef, ObjectKey, Resource } from '../../kinds/kind.js';
import { formatSelector } from '../../kinds/selector.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { noteManagedFields } from '../../patch/managed-fields.js';
import type { Redactor } from '../../patch/redactor.js';
import { KubeSyncerError } from '../../support/errors.js';
import { freeze } from '../../support/json.js';
import type { DeleteOptions, Patch, Query, Source, Store } from './store.js';

export interface LiveStoreOptions extends Pick<WriteOptions, 'signal' | 'beforeSend' | 'dryRun'> {
  readonly secrets: Redactor;
  /** The only namespaces that may be touched. */
  readonly namespaces?: readonly string[] | undefined;
}

/** Asks the API server every time. */
export class LiveStore implements Store {
  readonly #read: Pick<WriteOptions, 'signal'>;
  readonly #write: WriteOptions;
  readonly #namespaces: readonly string[] | undefined;

  constructor(
    readonly cluster: string,
    private readonly client: Client,
    { namespaces, secrets, ...write }: LiveStoreOptions,
  ) {
    this.#read = { signal: write.signal };
    this.#write = { ...write, redact: (text) => secrets.text(text) };
    this.#namespaces = namespaces;
  }

  get defaultNamespace(): string {
    return this.client.namespace;
  }

  resolve(kind: KindRef): ReturnType<Store['resolve']> {
    return this.client.resolve(kind, this.#read);
  }

  async get(resource: Resource, key: ObjectKey, source?: Source): Promise<StoredObject | undefined> {
    if (source !== 'settings') this.#admit(key.namespace);
    const object = await this.client.get(resource, key, this.#read);
    return object && noteManagedFields(sealed(object), object.metadata.managedFields);
  }

  async list(resource: Resource, { namespace, selector, isExhaustive }: Query): Promise<StoredObject[]> {
    this.#admit(namespace);
    if (isExhaustive && resource.namespaced && !namespace && this.#namespaces)
      throw new KubeSyncerError(`there may be ${resource.plural} outside the operator's namespaces`);
    const labelSelector = selector && formatSelector(selector);
    const namespaces = !resource.namespaced ? [undefined] : namespace ? [namespace] : (this.#namespaces ?? [undefined]);
    const options = { ...this.#read, transform: sealed };
    const pages = namespaces.map((each) => this.client.list(resource, { namespace: each, labelSelector }, options));
    return (await Promise.all(pages)).flatMap(({ items }) => items);
  }

  async listAnyVersion(kind: KindRef, query: Query): Promise<StoredObject[]> {
    const served = await this.client.resolveAnyVersion(kind, this.#read);
    return served ? this.list(served, query) : [];
  }

  async create(resource: Resource, object: KubeObject, options?: { dryRun: boolean }): Promise<StoredObject> {
    this.#admit(object.metadata.namespace);
    return sealed(await this.client.create(resource, object, { ...this.#write, ...options }));
  }

  async patch(resource: Resource, { current, operations, subresource, strict }: Patch): Promise<StoredObject> {
    // A stale `replace` gives 409, where a stale `test` would give a 422 that looks like any bad path.
    const lock = { op: 'replace', path: '/metadata/resourceVersion', value: current.metadata.resourceVersion };
    const options = { ...this.#write, subresource, strict };
    return sealed(await this.client.patch(resource, current.metadata, [lock, ...operations], options));
  }

  async delete(resource: Resource, object: StoredObject, options: DeleteOptions): Promise<StoredObject | undefined> {
    const { metadata } = object;
    const { unchanged, propagation, evict } = options;
    this.#admit(metadata.namespace);
    const preconditions = { uid: metadata.uid, resourceVersion: unchanged ? metadata.resourceVersion : undefined };
    if (!evict) {
      const lingering = await this.client.delete(resource, metadata, preconditions, { ...this.#write, propagation });
      return lingering && sealed(lingering);
    }
    // The answer to an eviction does not say whether the pod is still there.
    await this.client.evict(metadata, preconditions, this.#write);
    const current = await this.get(resource, metadata);
    return current?.metadata.uid === metadata.uid ? current : undefined;
  }

  exec(pod: ObjectKey, command: ExecCommand, signal: AbortSignal): Promise<ExecResult> {
    this.#admit(pod.namespace);
    const signals = [signal, ...(this.#write.signal ? [this.#write.signal] : [])];
    return this.client.exec(pod, command, { beforeSend: this.#write.beforeSend, signal: AbortSignal.any(signals) });
  }

  #admit(namespace: string | undefined): void {
    if (namespace === undefined || (this.#namespaces?.includes(namespace) ?? true)) return;
    throw new KubeSyncerError(`namespace ${JSON.stringify(namespace)} is not among the operator's namespaces`);
  }
}

function sealed(object: StoredObject): StoredObject {
  const { managedFields, ...metadata } = object.metadata;
  return freeze({ ...object, metadata });
}
