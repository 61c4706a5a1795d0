import type { Client, ListQuery, WatchEventType } from '../client/client.js';
import { isSecret, type ObjectKey, type Resource } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { freeze } from '../support/json.js';
import { withFields, type Logger } from '../support/logger.js';
import { ObjectIndex } from './object-index.js';
import { Reflector } from './reflector.js';
import { WatchedObjects, type WatchedChange } from './watched-objects.js';

/** A change that the watch reported. */
export interface InformerEvent extends WatchedChange {
  /** Whether it comes from the first list, or from catching up a late subscriber. */
  readonly initial: boolean;
}

interface InformerOptions {
  client: Client;
  resource: Resource;
  query: ListQuery;
  clock: Clock;
  logger: Logger;
  /** The value under which `indexed` finds an object. */
  indexBy?: (object: StoredObject) => string | undefined;
}

type Handler<T> = (value: T) => unknown;

/** A live copy of the objects of one kind and scope. What it hands out is frozen and has no `managedFields`. */
export class Informer {
  /** Resolves after the first list. It never rejects. */
  readonly synced: Promise<void>;
  readonly #resource: Resource;
  readonly #logger: Logger;
  readonly #trim: (object: StoredObject) => StoredObject;
  readonly #visible: ObjectIndex;
  readonly #watched: WatchedObjects;
  readonly #reflector: Reflector;
  readonly #subscribers = new Set<Handler<InformerEvent>>();
  readonly #errorHandlers = new Set<Handler<Error>>();
  readonly #stopping = new AbortController();
  #markSynced: (() => void) | undefined;
  #running: Promise<void> | undefined;
  #hasSynced = false;
  #lastError: Error | undefined;

  constructor({ client, resource, query, clock, logger, indexBy }: InformerOptions) {
    this.#resource = resource;
    this.#logger = withFields(logger, { kind: resource.kind, namespace: query.namespace });
    this.#trim = query.metadataOnly ? identityAndLabels : withoutManagedFields;
    this.#visible = new ObjectIndex((object) => indexBy && this.#callSafely(indexBy, object));
    this.#watched = new WatchedObjects(this.#visible);
    this.synced = new Promise((resolve) => (this.#markSynced = resolve));
    this.#reflector = new Reflector(
      { client, resource, query, clock },
      {
        transform: (object) => this.#watched.intern(this.#trim(object)),
        onListStart: () => this.#watched.beginList(),
        onList: (items, version) => this.#onList(items, version),
        onEvent: (type, object) => this.#onEvent(type, object),
        onSuccess: () => (this.#lastError = undefined),
        onFailure: (error) => this.#onFailure(error),
      },
    );
  }

  get hasSynced(): boolean {
    return this.#hasSynced;
  }

  /** Why listing or watching currently fails. */
  get lastError(): Error | undefined {
    return this.#lastError;
  }

  /** Lists and watches until stopped, whatever fails meanwhile. */
  start(): void {
    this.#running ??= this.#reflector.run(this.#stopping.signal);
  }

  /** Stops for good. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  /** Reports each failed list or watch. Returns a function that ends the reports. */
  onError(handler: (error: Error) => void): () => void {
    return register(this.#errorHandlers, handler);
  }

  /** Reports what is cached as `added`, then every change. Returns a function that ends the reports. */
  subscribe(handler: (event: InformerEvent) => void): () => void {
    for (const object of this.#watched.all()) {
      this.#callSafely(handler, freeze<InformerEvent>({ type: 'added', object, initial: true }));
    }
    return register(this.#subscribers, handler);
  }

  get(key: ObjectKey): StoredObject | undefined {
    return freeze(this.#visible.get(this.#resource.namespaced ? key : { name: key.name }));
  }

  list(namespace?: string): StoredObject[] {
    return this.#visible.list(this.#resource.namespaced ? namespace : undefined).map(freeze);
  }

  /** The objects for which `indexBy` gave this value. */
  indexed(value: string): StoredObject[] {
    return this.#visible.indexed(value).map(freeze);
  }

  /** Shows readers a write's response or a live read before the watch does. It freezes what it keeps of the object. */
  assume(object: StoredObject): void {
    this.#watched.assume(freeze(this.#trim(object)), false);
  }

  /** Hides this uid from readers before the watch reports its deletion. */
  assumeDeleted(object: StoredObject): void {
    this.#watched.assume(freeze(this.#trim(object)), true);
  }

  #onList(items: StoredObject[], version: string): void {
    const initial = !this.#hasSynced;
    const changes = this.#watched.replace(items, version);
    this.#hasSynced = true;
    this.#publish(changes, initial);
    this.#markSynced?.();
  }

  #onEvent(type: WatchEventType, object: StoredObject): void {
    if (type === 'BOOKMARK') this.#watched.advance(object.metadata.resourceVersion);
    else this.#publish(this.#watched.apply(this.#trim(object), type === 'DELETED'), false);
  }

  #onFailure(cause: unknown): void {
    const error = cause instanceof Error ? cause : new Error(String(cause));
    const level = error.message === this.#lastError?.message ? 'debug' : 'warn';
    this.#lastError = error;
    this.#logger[level]({ error: error.message }, 'The cache is out of touch with the cluster; trying again');
    for (const handler of [...this.#errorHandlers]) this.#callSafely(handler, error);
  }

  #publish(changes: readonly WatchedChange[], initial: boolean): void {
    // One who subscribes in the middle has already been told the outcome of all these changes.
    const subscribers = [...this.#subscribers];
    if (subscribers.length === 0) return;
    for (const change of changes) {
      const event = freeze({ ...change, initial });
      for (const handler of subscribers) if (this.#subscribers.has(handler)) this.#callSafely(handler, event);
    }
  }

  #callSafely<T, Result>(handler: (value: T) => Result, value: T): Result | undefined {
    try {
      const result = handler(value);
      if (result instanceof Promise) result.catch((error: unknown) => this.#logThrow(error));
      return result;
    } catch (error) {
      this.#logThrow(error);
      return undefined;
    }
  }

  #logThrow(error: unknown): void {
    const text = isSecret(this.#resource) ? '(omitted, as it may quote the Secret)' : messageOf(error);
    this.#logger.error({ error: text }, 'A handler of the cache threw');
  }
}

function register<T>(handlers: Set<Handler<T>>, handler: Handler<T>): () => void {
  // Wrapped, so that registering one function twice makes two entries.
  const entry: Handler<T> = (value) => handler(value);
  handlers.add(entry);
  return () => handlers.delete(entry);
}

function withoutManagedFields(object: StoredObject): StoredObject {
  // Copied, since `delete` would turn the metadata into a slow and larger dictionary.
  const { managedFields, ...metadata } = object.metadata;
  return managedFields ? { ...object, metadata } : object;
}

// Annotations go too: kubectl keeps a Secret's whole payload in one.
function identityAndLabels({ apiVersion, kind, metadata: full }: StoredObject): StoredObject {
  const metadata: StoredObject['metadata'] = { name: full.name, uid: full.uid, resourceVersion: full.resourceVersion };
  if (full.namespace) metadata.namespace = full.namespace;
  if (full.labels) metadata.labels = full.labels;
  if (full.deletionTimestamp) metadata.deletionTimestamp = full.deletionTimestamp;
  return { apiVersion, kind, metadata };
}
