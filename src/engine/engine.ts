import memoize from 'lodash/memoize.js';
import { defaultCluster, type ClusterSpecs } from '../dsl/clusters.js';
import type { Controller, SyncController } from '../dsl/controller.js';
import type { ObjectRef, Operations } from '../dsl/operations.js';
import type { Waiting } from '../dsl/syncer.js';
import { describeObject, type KindRef, type ObjectKey } from '../kinds/kind.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { RecentSecrets } from '../patch/recent-secrets.js';
import { systemClock, type Clock } from '../support/clock.js';
import { ConfigError, KubeSyncerError } from '../support/errors.js';
import { freeze } from '../support/json.js';
import { silentLogger, withFields, type Logger } from '../support/logger.js';
import { Connections, type Connection, type ConnectOptions } from './connections.js';
import { liveEffects } from './effects.js';
import { createOperations } from './operations.js';
import { runPass, type PassResult } from './pass/run-pass.js';
import { planOf, type Plan } from './plan.js';
import { ownerObject, previewPass, withSyncers } from './preview.js';
import { noRestraint, type Restraint } from './restraint.js';
import { createMemory, Scope } from './scope.js';
import { LiveStore } from './stores/live-store.js';
import { PreviewStore } from './stores/preview-store.js';

/** The options of `createEngine`. Nothing is logged without a `logger`. */
export interface EngineOptions extends ConnectOptions {
  /** The operator's name. It is stored on children and in events, so keep it once released. */
  readonly name: string;
}

/** A write that changed something. */
export interface SyncChange extends KindRef, ObjectKey {
  readonly syncer: string;
  readonly operation: 'created' | 'updated' | 'deleted';
  /** The fields that an update changed. */
  readonly paths: readonly string[];
}

/** How a pass ended. A failure is thrown instead, as a `SyncError`, after the status has been written. */
export interface SyncResult {
  /** `deleted` also covers an owner that is gone. */
  readonly state: 'ready' | 'waiting' | 'paused' | 'deleted';
  readonly changes: readonly SyncChange[];
  readonly waiting: readonly Waiting[];
  /** Set when another pass is due although nothing in the cluster may change. */
  readonly againAfterMs?: number | undefined;
}

/** The options of a pass. */
export interface PassOptions {
  readonly signal?: AbortSignal | undefined;
}

/** The create-or-patch engine, for use inside any operator's own loop. */
export interface Engine extends Operations {
  /** The kubeconfig context in use, its server and its default namespace. */
  readonly target: { readonly context: string; readonly server: string; readonly namespace: string };
  /**
   * One pass over the owner as the server holds it now. Never run two for one owner at once.
   *
   * @example
   * const { state, againAfterMs } = await engine.sync(controller, owner);
   */
  readonly sync: (controller: Controller, owner: ObjectRef, options?: PassOptions) => Promise<SyncResult>;
  /**
   * The same pass by server-side dry run, for the owner as given: live, edited, or not yet created.
   *
   * @example
   * const { changes } = await engine.plan(controller, owner);
   * const deletions = changes.filter(({ action }) => action === 'delete');
   */
  readonly plan: (controller: Controller, owner: ObjectRef, options?: PassOptions) => Promise<Plan>;
  /**
   * Sends the remaining events and closes the connections. The process can then exit.
   *
   * @example
   * await engine.close();
   */
  readonly close: () => Promise<void>;
}

/**
 * Reads the kubeconfig and gives an engine. It watches nothing and sends no request until it is used.
 *
 * @example
 * const engine = await createEngine({ name: 'my-operator' });
 */
export function createEngine(options: EngineOptions): Promise<Engine> {
  return openEngine(options, undefined);
}

type RestrainedOptions = PassOptions & { readonly restraint?: Restraint | undefined };

/** An engine for the command line, whose passes can be kept from what a rollout would hold. */
export interface OperatorEngine extends Engine {
  readonly sync: (controller: Controller, owner: ObjectRef, options?: RestrainedOptions) => Promise<SyncResult>;
}

/** An engine that knows an operator's aliases and fallbacks. */
export async function openEngine(options: EngineOptions, clusters: ClusterSpecs | undefined): Promise<OperatorEngine> {
  const { name, clock = systemClock, logger = silentLogger } = options ?? {};
  if (typeof name !== 'string' || !/^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/.test(name)) {
    throw new ConfigError(
      `name must be at most 63 lower-case letters, digits, "-" and ".", not ${JSON.stringify(name)}`,
    );
  }
  const connections = await Connections.open(name, clusters, { ...options, clock, logger });
  const engine = new EmbeddedEngine({ ...options, clock, logger }, connections);
  const { context, server, namespace } = connections.get().client;
  return {
    ...createOperations(() => engine.scope(defaultCluster)),
    target: { context, server, namespace },
    sync: (controller, owner, pass = {}) => engine.sync(controller, owner, pass),
    plan: (controller, owner, pass = {}) => engine.plan(controller, owner, pass),
    close: () => connections.flushEvents().then(() => connections.close()),
  };
}

const mostRestarts = 5;

class EmbeddedEngine {
  readonly #memory = createMemory();
  readonly #recentSecrets = new RecentSecrets();

  constructor(
    private readonly options: EngineOptions & { readonly clock: Clock; readonly logger: Logger },
    private readonly connections: Connections,
  ) {}

  scope(home: string | undefined, { signal }: PassOptions = {}, fields: object = {}): Scope {
    const { name: operator, clock, logger, namespaces } = this.options;
    const secrets = this.#recentSecrets.redactor();
    const storeOf = memoize(
      ({ name, client }: Connection) => new LiveStore(name, client, { namespaces, signal, secrets }),
    );
    return new Scope({
      secrets,
      operator,
      clock,
      logger: withFields(logger, fields),
      signal: signal ?? new AbortController().signal,
      memory: this.#memory,
      clusters: this.connections.names,
      stores: (cluster = home) => storeOf(this.connections.get(cluster)),
      effects: liveEffects((object, event) => this.connections.get(home).events.record(object, event)),
    });
  }

  async sync(declared: Controller, given: ObjectRef, options: RestrainedOptions): Promise<SyncResult> {
    const controller = withSyncers(declared);
    const wanted = ownerObject(controller, given, this.connections.get(controller.cluster).client.namespace);
    const subject = describeObject(wanted, wanted.metadata);
    const changes: SyncChange[] = [];
    for (let attempt = 0; attempt < mostRestarts; attempt++) {
      const scope = this.scope(controller.cluster, options, { controller: controller.name, owner: subject });
      const owner = await currentOwner(scope, controller, wanted);
      if (!owner) return { state: 'deleted', changes, waiting: [] };
      const result = await runPass(scope.under(options.restraint ?? noRestraint), controller, owner);
      changes.push(...changesOf(result));
      const { state, error, againAfterMs, waiting } = result;
      if (error) throw error;
      if (state !== 'outdated' && state !== 'failed') return { state, changes, waiting, againAfterMs };
    }
    throw new KubeSyncerError(`${subject} kept changing during the pass`, { retryable: true });
  }

  async plan(controller: Controller, owner: ObjectRef, { signal }: PassOptions): Promise<Plan> {
    const { name: operator, clock, namespaces } = this.options;
    const secrets = this.#recentSecrets.redactor();
    const dryRun = memoize(
      ({ name, client }: Connection) =>
        new PreviewStore(name, new LiveStore(name, client, { namespaces, signal, secrets, dryRun: true })),
    );
    const storeOf = (cluster: string): PreviewStore => dryRun(this.connections.get(cluster));
    const preview = { operator, secrets, clock, signal, storeOf, clusters: this.connections.names };
    const result = await previewPass(preview, withSyncers(controller), owner);
    if (result.error) throw result.error;
    return planOf(result);
  }
}

/** A caller's copy may be stale. If it is not, it is used, with whatever the caller has filled in. */
async function currentOwner(
  scope: Scope,
  { kind }: SyncController,
  given: KubeObject,
): Promise<StoredObject | undefined> {
  const { uid, resourceVersion } = given.metadata;
  const live = await scope.store().get(kind, given.metadata, 'server');
  if (!live && uid === undefined)
    throw new KubeSyncerError(`${describeObject(kind, given.metadata)} does not exist: create it before syncing it`);
  if (uid !== undefined && live?.metadata.uid !== uid) return undefined;
  return uid !== undefined && resourceVersion === live?.metadata.resourceVersion ? freeze(given as StoredObject) : live;
}

function changesOf({ scope }: PassResult): SyncChange[] {
  return scope.changes.map(
    ({
      target: {
        syncer,
        kind: { apiVersion, kind },
        key,
      },
      operation,
      paths,
    }) => ({ syncer, operation, apiVersion, kind, ...key, paths }),
  );
}
