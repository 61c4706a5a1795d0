import type { Client, ListQuery, WatchEventType } from '../client/client.js';
import { isUnserved } from '../engine/failure.js';
import { isSecret, type ObjectKey, type Resource } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { freeze } from '../support/json.js';
import { withFields, type Logger } from '../support/logger.js';
import { ObjectIndex } from './object-index.js';
import { isRefusal, Reflector } from './reflector.js';
import { isNewer } from './versions.js';
import { WatchedObjects, type WatchedChange } from './watched-objects.js';

/** A change that the watch reported. */
export interface InformerEvent extends WatchedChange {
  /** Whether it comes from the first list, or from catching up a late subscriber. */
  readonly initial: boolean;
  /** Whether the server sent this very event. Other events are worked out by comparing a list with the cache. */
  readonly isWatched?: boolean;
}

/**
 * `stale`: listing or watching has been failing for some time, or now fails in another way. `healed`: it works again,
 * or for the first time.
 * `rewound`: the cluster's versions have gone back, as they do when etcd is restored from a backup.
 */
type HealthChange = 'stale' | 'healed' | 'rewound';

// Failures that pass sooner than this are not shown on the owners. Passes read from the server meanwhile.
const lastingRefusalMs = 5000;
const lastingOutageMs = 15_000;

interface InformerOptions {
  client: Client;
  resource: Resource;
  query: ListQuery;
  clock: Clock;
  logger: Logger;
  /** Whether a failure is one that the operator allows for, and so no cause for a warning. */
  isExpected?: (error: Error) => boolean;
}

type Handler<T> = (value: T) => unknown;

/** A live copy of the objects of one kind and scope. What it hands out is frozen and has no `managedFields`. */
export class Informer {
  /** Resolves after the first list. It never rejects. */
  readonly synced: Promise<void>;
  readonly #logger: Logger;
  readonly #trim: (object: StoredObject) => StoredObject;
  readonly #visible = new ObjectIndex();
  readonly #watched = new WatchedObjects(this.#visible);
  readonly #reflector: Reflector;
  readonly #subscribers = new Set<Handler<InformerEvent>>();
  readonly #errorHandlers = new Set<Handler<Error>>();
  readonly #healthHandlers = new Set<Handler<HealthChange>>();
  readonly #stopping = new AbortController();
  #markSynced: (() => void) | undefined;
  #running: Promise<void> | undefined;
  #hasSynced = false;
  #hasWatched = false;
  #isCurrent = false;
  #failure: { readonly error: Error; readonly since: number; readonly isLasting: boolean } | undefined;

  constructor(private readonly options: InformerOptions) {
    const { client, resource, query, clock, logger } = options;
    this.#logger = withFields(logger, { kind: resource.kind, namespace: query.namespace });
    this.#trim = query.metadataOnly ? identityAndLabels : withoutManagedFields;
    this.synced = new Promise((resolve) => (this.#markSynced = resolve));
    this.#reflector = new Reflector(
      { client, resource, query, clock },
      {
        transform: (object) => this.#watched.intern(this.#trim(object)),
        onListStart: () => this.#watched.beginList(),
        onList: (items, version) => this.#onList(items, version),
        onEvent: (type, object) => this.#onEvent(type, object),
        onWatchOpen: () => {
          this.#hasWatched = this.#isCurrent = true;
          this.#onSuccess(false);
        },
        onInterrupted: () => (this.#isCurrent = false),
        onFailure: (error) => this.#onFailure(error),
      },
    );
  }

  get hasSynced(): boolean {
    return this.#hasSynced;
  }

  get hasWatched(): boolean {
    return this.#hasWatched;
  }

  /** Whether it follows the cluster at this moment, as far as we know. If not, nothing may be decided from it. */
  get isCurrent(): boolean {
    return this.#isCurrent;
  }

  /** Why listing or watching currently fails. */
  get lastError(): Error | undefined {
    return this.#failure?.error;
  }

  /** The same, once the failure has lasted for some time. */
  get lastingError(): Error | undefined {
    return this.#failure?.isLasting ? this.#failure.error : undefined;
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

  /** Returns a function that ends the reports. */
  onHealthChange(handler: (change: HealthChange) => void): () => void {
    return register(this.#healthHandlers, handler);
  }

  /** Reports what is cached as `added`, then every change. Returns a function that ends the reports. */
  subscribe(handler: (event: InformerEvent) => void): () => void {
    for (const object of this.#watched.all()) {
      this.#callSafely(handler, freeze<InformerEvent>({ type: 'added', object, initial: true }));
    }
    return register(this.#subscribers, handler);
  }

  get(key: ObjectKey): StoredObject | undefined {
    return freeze(this.#visible.get(this.options.resource.namespaced ? key : { name: key.name }));
  }

  /** The objects that have all of these labels, in one namespace or in all. */
  labelled(labels: readonly (readonly [string, string])[], namespace?: string): StoredObject[] {
    return this.#visible.labelled(labels, this.options.resource.namespaced ? namespace : undefined).map(freeze);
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
    const isRewound = isNewer(this.#watched.version, version);
    const changes = this.#watched.replace(items, version);
    this.#hasSynced = true;
    this.#isCurrent = version !== '';
    if (isRewound) {
      this.#logger.warn({}, "The cluster's versions have gone back, as after a restore of etcd; the cache is rebuilt");
      this.#emit(this.#healthHandlers, 'rewound');
    }
    this.#onSuccess(initial);
    this.#publish(changes, { initial });
    this.#markSynced?.();
  }

  #onEvent(type: WatchEventType, object: StoredObject): void {
    if (type === 'BOOKMARK') this.#watched.advance(object.metadata.resourceVersion);
    else
      this.#publish(this.#watched.apply(this.#trim(object), type === 'DELETED'), { initial: false, isWatched: true });
  }

  #onSuccess(isFirstList: boolean): void {
    const lasting = this.lastingError;
    this.#failure = undefined;
    if (lasting && this.options.isExpected?.(lasting))
      this.#logger.info({}, 'Syncers with this kind are no longer skipped');
    else if (lasting) this.#logger.info({}, 'The cache is in touch with the cluster again');
    if (lasting || isFirstList) this.#emit(this.#healthHandlers, 'healed');
  }

  #onFailure(cause: unknown): void {
    const { clock, isExpected } = this.options;
    const error = cause instanceof Error ? cause : new Error(String(cause));
    const [earlier, earlierLasting] = [this.lastError, this.lastingError];
    const since = this.#failure?.since ?? clock.now();
    const isLasting =
      earlierLasting !== undefined ||
      !this.#hasSynced ||
      (!this.#hasWatched && isExpected?.(error) === true) ||
      isUnserved(error) ||
      clock.now() - since >= (isRefusal(error) ? lastingRefusalMs : lastingOutageMs);
    this.#failure = { error, since, isLasting };
    this.#isCurrent = false;

    const isNews = error.message !== earlier?.message;
    const fields = { error: error.message };
    if (isExpected?.(error))
      this.#logger[isNews ? 'info' : 'debug'](fields, 'Objects of this optional kind are skipped');
    else this.#logger[isNews ? 'warn' : 'debug'](fields, 'The cache is out of touch with the cluster; trying again');
    this.#emit(this.#errorHandlers, error);
    if (isLasting && (!earlierLasting || codeOf(earlierLasting) !== codeOf(error)))
      this.#emit(this.#healthHandlers, 'stale');
  }

  #emit<T>(handlers: Set<Handler<T>>, value: T): void {
    for (const handler of [...handlers]) this.#callSafely(handler, value);
  }

  #publish(changes: readonly WatchedChange[], origin: Pick<InformerEvent, 'initial' | 'isWatched'>): void {
    // A handler that subscribes meanwhile has already been told the outcome of all these changes.
    const subscribers = [...this.#subscribers];
    if (subscribers.length === 0) return;
    for (const change of changes) {
      const event = freeze({ ...change, ...origin });
      for (const handler of subscribers) if (this.#subscribers.has(handler)) this.#callSafely(handler, event);
    }
  }

  #callSafely<T>(handler: Handler<T>, value: T): void {
    try {
      const result = handler(value);
      if (result instanceof Promise) result.catch((error: unknown) => this.#logThrow(error));
    } catch (error) {
      this.#logThrow(error);
    }
  }

  #logThrow(error: unknown): void {
    const text = isSecret(this.options.resource) ? '(omitted, as it may quote the Secret)' : messageOf(error);
    this.#logger.error({ error: text }, 'A handler of the cache threw');
  }
}

function codeOf(error: Error): number | undefined {
  return isRefusal(error) ? error.code : undefined;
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

// Annotations are dropped too, because kubectl keeps a Secret's whole payload in one.
function identityAndLabels({ apiVersion, kind, metadata: full }: StoredObject): StoredObject {
  const metadata: StoredObject['metadata'] = { name: full.name, uid: full.uid, resourceVersion: full.resourceVersion };
  if (full.namespace) metadata.namespace = full.namespace;
  if (full.labels) metadata.labels = full.labels;
  if (full.deletionTimestamp) metadata.deletionTimestamp = full.deletionTimestamp;
  return { apiVersion, kind, metadata };
}
