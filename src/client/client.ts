import { groupOf, type KindRef, type ObjectKey, type Resource } from '../kinds/kind.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { systemClock, unlessAborted } from '../support/clock.js';
import { ConfigError, isApiError, ValidationError } from '../support/errors.js';
import { isObject, type JsonObject } from '../support/json.js';
import { silentLogger } from '../support/logger.js';
import { parseJson, roundingFaults } from '../support/parse-json.js';
import { actionOn, actionOnAll, printable } from './actions.js';
import { deleteOptionsOf } from './delete-options.js';
import { Discovery, type ServedResource } from './discovery.js';
import { findDestination, type Destination } from './kubeconfig.js';
import { asObject, asPage, lingers, unreadable, type Page } from './objects.js';
import type {
  ClientOptions,
  DeleteOptions,
  ListQuery,
  Preconditions,
  RequestOptions,
  WriteOptions,
} from './options.js';
import { collectionPath, groupVersionPath, listPath, objectPath, queryString } from './paths.js';
import { pods, type ExecCommand, type ExecResult } from './pod-exec.js';
import { Pool } from './pool.js';
import { refusal } from './refusal.js';
import { Transport, type Request } from './transport.js';
import { Warnings } from './warnings.js';
import { eventLines, type WatchEventType } from './watch-events.js';

export type { KubeConfigLike, KubeConfigSource } from './kubeconfig.js';
export type * from './options.js';
export type { ExecCommand, ExecResult } from './pod-exec.js';
export type { WatchEventType } from './watch-events.js';

const pageSize = '500';
const mostListRestarts = 3;
// The server ends a watch after `timeoutSeconds`. One that is open this much longer has lost its connection.
const watchGraceMs = 15_000;

/** Speaks plain JSON to one API server, over pooled connections. */
export class Client {
  /** The API server's URL. */
  readonly server: string;
  readonly context: string;
  /** The context's or the pod's namespace, else `default`. */
  readonly namespace: string;
  readonly #transport: Transport;
  readonly #warnings: Warnings;
  readonly #discovery = new Discovery();
  readonly #writeQuery: string;

  /** Reads the configuration. It sends no request. */
  static async connect(options: ClientOptions): Promise<Client> {
    return new Client(await findDestination(options.kubeConfig, options.context), options);
  }

  private constructor(destination: Destination, options: ClientOptions) {
    const { fieldManager, onRequest, clock = systemClock, logger = silentLogger } = options;
    const { requestTimeoutMs: timeoutMs = 30_000 } = options;
    if (!(timeoutMs > 0)) throw new ConfigError(`requestTimeoutMs must be above 0, not ${timeoutMs}`);
    const userAgent = `${encodeURIComponent(fieldManager)} (kube-syncer)`;
    const pool = new Pool(destination, clock, logger);
    const compress = !destination.cluster.disableCompression;
    this.#transport = new Transport(pool, { clock, timeoutMs, userAgent, compress, onRequest });
    this.#warnings = new Warnings(logger);
    this.#writeQuery = queryString({ fieldManager });
    this.server = pool.server;
    this.context = destination.context;
    this.namespace = destination.namespace;
  }

  /** Finds a kind's plural, scope and status subresource. Hits are cached; a miss throws `KindNotServed`. */
  async resolve(kind: KindRef, { signal, retry }: RequestOptions = {}): Promise<ServedResource> {
    const cached = this.#discovery.cached(kind);
    if (cached) return cached;
    const request = { method: 'GET', path: groupVersionPath(kind), action: `discover ${kind.apiVersion}` } as const;
    // Several callers share this request, so it takes no caller's signal. A 404 means that the group version is absent.
    const fetchList = (): Promise<unknown> =>
      this.#json(kind, request, { retry }).catch((error: unknown) => {
        if (!isApiError(error, 404)) throw error;
      });
    return this.#transport.cancellable(signal, (ended) =>
      unlessAborted(this.#discovery.lookUp(kind, fetchList), ended),
    );
  }

  /** Finds a kind in whichever version of its group serves it. */
  async resolveAnyVersion(kind: KindRef, options: RequestOptions = {}): Promise<ServedResource | undefined> {
    const { groups = [] } = (await this.discover('/apis', options)) as {
      groups?: { name: string; versions: { groupVersion: string }[] }[];
    };
    for (const { groupVersion } of groups.find(({ name }) => name === groupOf(kind))?.versions ?? []) {
      const version = { apiVersion: groupVersion, kind: kind.kind };
      // What is remembered may be from before the kind left this version.
      this.#discovery.forget(version);
      try {
        return await this.resolve(version, options);
      } catch (error) {
        if (!isApiError(error, 404)) throw error;
      }
    }
    return undefined;
  }

  /** Reads a discovery document, such as `/apis` or `/apis/apps/v1`. */
  async discover(path: string, options: RequestOptions = {}): Promise<JsonObject> {
    const document = { apiVersion: path.replace(/^\/apis?\/?/, ''), kind: 'APIResourceList' };
    return this.#json(document, { method: 'GET', path, action: printable(`discover ${path}`) }, options);
  }

  /** Gives `undefined` for a missing object. A missing kind throws `KindNotServed`. */
  async get(resource: Resource, key: ObjectKey, options: RequestOptions = {}): Promise<StoredObject | undefined> {
    const [path, action] = [objectPath(resource, key), actionOn('get', resource, key)];
    try {
      return asObject(resource, action, await this.#json(resource, { method: 'GET', path, action }, options));
    } catch (error) {
      if (isApiError(error, 404) && error.reason !== 'KindNotServed') return undefined;
      throw error;
    }
  }

  /**
   * Lists in pages. `transform` runs on each page as it arrives, so what it drops is never all in memory. The version is
   * empty if the server gives none, as some aggregated APIs do.
   */
  async list(
    resource: Resource,
    query: ListQuery,
    options: RequestOptions & { transform?: (object: StoredObject) => StoredObject } = {},
  ): Promise<{ items: StoredObject[]; resourceVersion: string }> {
    const [collection, action] = [listPath(resource, query.namespace), actionOnAll('list', resource, query)];
    const accept = acceptFor(query, 'PartialObjectMetadataList');
    let items: StoredObject[] = [];
    let token: string | undefined;
    for (let restarts = 0; ;) {
      const path = collection + queryString({ labelSelector: query.labelSelector, limit: pageSize, continue: token });
      let page: Page;
      try {
        page = asPage(action, await this.#json(resource, { method: 'GET', path, action, accept }, options));
      } catch (error) {
        if (!token || !isApiError(error, 410) || ++restarts > mostListRestarts) throw error;
        [items, token] = [[], undefined];
        continue;
      }
      for (const item of page.items) {
        const object = asObject(resource, action, item);
        items.push(options.transform ? options.transform(object) : object);
      }
      token = page.continueToken;
      if (!token) return { items, resourceVersion: page.resourceVersion };
    }
  }

  /** The version that a list would have now, for one small request. It is empty if the server gives none. */
  async currentVersion(resource: Resource, query: ListQuery, options: RequestOptions = {}): Promise<string> {
    const path = listPath(resource, query.namespace) + queryString({ limit: '1' });
    const [action, accept] = [
      actionOnAll('list', resource, query),
      acceptFor({ metadataOnly: true }, 'PartialObjectMetadataList'),
    ];
    return asPage(action, await this.#json(resource, { method: 'GET', path, action, accept }, options)).resourceVersion;
  }

  /** A missing namespace throws `NamespaceNotFound`. */
  async create(resource: Resource, object: KubeObject, options: WriteOptions = {}): Promise<StoredObject> {
    const path = collectionPath(resource, object.metadata.namespace);
    const action = actionOn('create', resource, object.metadata);
    return this.#write(resource, { method: 'POST', path, action, body: object }, options);
  }

  /** Sends a JSON Patch. It can be sent twice, so it should lock the `resourceVersion`. */
  async patch(
    resource: Resource,
    key: ObjectKey,
    operations: readonly object[],
    options: WriteOptions = {},
  ): Promise<StoredObject> {
    const [path, action] = [objectPath(resource, key, options.subresource), actionOn('patch', resource, key)];
    return this.#write(resource, { method: 'PATCH', path, action, body: operations }, options);
  }

  /** Replaces an object whole, locked on its `resourceVersion`. */
  async replace(resource: Resource, object: KubeObject, options: WriteOptions = {}): Promise<StoredObject> {
    const path = objectPath(resource, object.metadata, options.subresource);
    const action = actionOn('update', resource, object.metadata);
    return this.#write(resource, { method: 'PUT', path, action, body: object }, options);
  }

  /** Deletes an object. Returns it only if it is still there, as when a finalizer holds it. 404 and 409 throw. */
  async delete(
    resource: Resource,
    key: ObjectKey,
    preconditions: Preconditions,
    options: DeleteOptions = {},
  ): Promise<StoredObject | undefined> {
    const action = actionOn('delete', resource, key);
    const body = deleteOptionsOf(action, preconditions, options);
    // The server reads a delete's options from its body alone. The query says so too, for audit logs and proxies.
    const path = objectPath(resource, key) + (options.dryRun ? '?dryRun=All' : '');
    const answer = await this.#json(resource, { method: 'DELETE', path, action, body }, options);
    return lingers(resource, answer) ? asObject(resource, action, answer) : undefined;
  }

  /**
   * Deletes a pod through the Eviction API. 404 and 409 throw. When a disruption budget forbids it, this throws an
   * `ApiError` with the reason `DisruptionBudget` at once.
   */
  async evict(key: ObjectKey, preconditions: Preconditions, options: WriteOptions = {}): Promise<void> {
    const action = actionOn('evict', pods, key);
    const deleteOptions = deleteOptionsOf(action, preconditions, options);
    const path = objectPath(pods, key, 'eviction') + (options.dryRun ? '?dryRun=All' : '');
    const metadata = { name: key.name, namespace: key.namespace };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions };
    await this.#json(pods, { method: 'POST', path, action, body }, options);
  }

  /** Runs a command in a pod. Once the command has started, only the signal limits how long it may take. */
  async exec(key: ObjectKey, command: ExecCommand, options: RequestOptions = {}): Promise<ExecResult> {
    const [path, action] = [objectPath(pods, key, 'exec'), actionOn('run a command in', pods, key)];
    return this.#transport.exec({ method: 'GET', path, action }, command, options);
  }

  /**
   * Resolves when the server ends the watch, when its connection is closed while idle, or on an abort. An error in the
   * stream throws, and so does a silent connection. It is never retried here, so the caller sees every failure.
   */
  async watch(
    resource: Resource,
    query: ListQuery & { resourceVersion: string; timeoutSeconds: number },
    onEvent: (type: WatchEventType, object: StoredObject) => void,
    signal: AbortSignal,
    onOpen: () => void = () => undefined,
  ): Promise<void> {
    const { labelSelector, resourceVersion, timeoutSeconds } = query;
    const parameters = { labelSelector, resourceVersion, timeoutSeconds: String(timeoutSeconds) };
    const path =
      listPath(resource, query.namespace) + queryString({ watch: 'true', allowWatchBookmarks: 'true', ...parameters });
    const action = actionOnAll('watch', resource, query);
    const lines = eventLines(resource, action, (type, object) => {
      if (!signal.aborted) onEvent(type, object);
    });
    const stream = {
      deadlineMs: timeoutSeconds * 1000 + watchGraceMs,
      onOpen,
      onData: (chunk: Buffer) => lines.push(chunk),
    };
    try {
      const accept = acceptFor(query, 'PartialObjectMetadata');
      await this.#send(resource, { method: 'GET', path, action, accept, stream }, { signal, retry: false });
      if (lines.midLine) throw unreadable(action);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Ends every request and closes every connection. */
  close(): void {
    this.#transport.close();
  }

  async #write(resource: Resource, request: Request, options: WriteOptions): Promise<StoredObject> {
    // An object that was read with a rounded integer must not be written back with it.
    const rounded = isObject(request.body) ? roundingFaults(request.body) : [];
    if (rounded.length > 0) throw new ValidationError(`The request to ${request.action}`, rounded);
    const strictness = options.strict === false ? '' : '&fieldValidation=Strict';
    const path = request.path + this.#writeQuery + strictness + (options.dryRun ? '&dryRun=All' : '');
    return asObject(resource, request.action, await this.#json(resource, { ...request, path }, options));
  }

  async #json(kind: KindRef, request: Request, options: RequestOptions): Promise<JsonObject> {
    const body = parseJson(await this.#send(kind, request, options));
    if (!isObject(body)) throw unreadable(request.action);
    return body;
  }

  async #send(kind: KindRef, request: Request, options: RequestOptions): Promise<string> {
    const { code, headers, text } = await this.#transport.send(request, options);
    if (headers.warning) this.#warnings.report(kind, request.action, headers.warning, options.redact);
    if (code >= 200 && code < 300) return text;
    const error = refusal(kind, request.action, code, parseJson(text));
    if (error.reason === 'KindNotServed') this.#discovery.forget(kind);
    throw error;
  }
}

function acceptFor({ metadataOnly }: ListQuery, as: string): string | undefined {
  return metadataOnly ? `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` : undefined;
}
