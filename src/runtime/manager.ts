import { setTimeout as pause } from 'node:timers/promises';
import { Cache } from '../cache/cache.js';
import { internals, type Controller } from '../dsl/controller.js';
import { defineOperator, type Operator } from '../dsl/operator.js';
import { withPeers } from '../dsl/peers.js';
import type { EnqueueOptions, Key } from '../dsl/reconciler.js';
import { servesWebhooks } from '../dsl/webhook.js';
import { Connections } from '../engine/connections.js';
import type { Engine } from '../engine/engine.js';
import { createMemory } from '../engine/scope.js';
import { nextFiring } from '../queue/schedule.js';
import { aborted, systemClock } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';
import { didYouMean } from '../support/suggest.js';
import { sharedSpecsOf } from './cache-specs.js';
import type { Context } from './context.js';
import { createLogger } from './default-logger.js';
import { keyText } from './keys.js';
import { LostNamespaces } from './lost-namespaces.js';
import { resolveOptions, type ManagerOptions } from './manager-options.js';
import { createMetrics, noMetrics, type Metrics } from './metrics.js';
import { ProbeServer } from './probes.js';
import { createBudget } from './rollout.js';
import type { Ports, Runnable } from './runnable.js';
import { cacheRunnable, leaderElectionRunnable, singleShardRunnable, webhookRunnable } from './runnables.js';
import { ShardSet } from './shard-set.js';

/** Runs an operator: watches, queues, leader election, metrics. */
export interface Manager {
  /** The kubeconfig context in use, its server and its default namespace. */
  readonly target: Engine['target'];
  /**
   * Runs until the signal aborts; then it lets passes finish, sends their events and releases its Leases. It rejects if
   * it cannot start, naming the missing CRD or permission. A manager runs once.
   *
   * @example
   * const manager = await createManager(operator);
   * await manager.run(AbortSignal.timeout(60_000));
   */
  readonly run: (signal?: AbortSignal) => Promise<void>;
  /** Resolves once the caches are filled and, without leader election, work has begun. Rejects if `run` ends first. */
  readonly started: Promise<Ports>;
  /**
   * Queues a key. If this replica does not work on the key's shard at the moment, the key waits until it does.
   *
   * @example
   * declare const manager: Manager;
   * manager.enqueue(controller, 'shop/main', { afterMs: 5000 });
   */
  readonly enqueue: (controller: Controller | string, key: Key, options?: EnqueueOptions) => void;
  /**
   * Queues every object, behind real changes.
   *
   * @example
   * declare const manager: Manager;
   * process.on('SIGHUP', () => manager.resync());
   */
  readonly resync: () => void;
  /**
   * Resolves when no pass is due or running and all events are sent. A change may still be on its way.
   *
   * @example
   * declare const manager: Manager;
   * await manager.idle();
   */
  readonly idle: () => Promise<void>;
}

/**
 * Reads the kubeconfigs and gives a manager. Nothing is sent, and no port opens, until it runs.
 *
 * @example
 * const stop = new AbortController();
 * process.once('SIGTERM', () => stop.abort());
 * const manager = await createManager(operator, { leaderElection: true });
 * await manager.run(stop.signal);
 */
export async function createManager(declared: Operator, options: ManagerOptions = {}): Promise<Manager> {
  const operator = withPeers(defineOperator(declared));
  const resolved = resolveOptions(options, operator);
  const { clock = systemClock, logger = createLogger() } = options;
  for (const controller of operator.controllers.map(internals)) {
    // A bad expression should stop the start, not the first leader.
    if (controller.type === 'reconcile') controller.schedules?.forEach((schedule) => nextFiring(schedule, clock.now()));
  }
  const metrics = options.metricsAddress === undefined ? noMetrics : await createMetrics(operator.metrics);
  for (const { name, workers = resolved.workers } of operator.controllers.map(internals)) {
    // A replica that holds no Lease shows every series too, at zero.
    metrics.controller(name, workers);
    metrics.queue(name, () => ({ depth: 0, activeSeconds: [] }));
  }
  const onRequest: Metrics['request'] = (request) => metrics.request(request);
  const settings = { ...resolved, clock, logger, onRequest };
  const connections = await Connections.open(operator.name, operator.clusters ?? {}, settings);
  const manager = new OperatorManager({ operator, options: resolved, connections, clock, logger, metrics });
  const { context, server, namespace } = connections.get().client;
  return {
    target: { context, server, namespace },
    started: manager.started,
    run: (signal) => manager.run(signal),
    enqueue: (controller, key, when) =>
      manager.enqueue(typeof controller === 'string' ? controller : controller.name, keyText(key), when),
    resync: () => manager.shards.controllers.forEach((controller) => controller.resync()),
    idle: () => manager.idle(),
  };
}

/** Starts a list of runnables in order, and stops them in reverse when it is told to or one of them fails. */
class OperatorManager {
  readonly started: Promise<Ports>;
  readonly shards: ShardSet;
  readonly #context: Context;
  readonly #stopping = new AbortController();
  #runnables: readonly Runnable[] = [];
  readonly #running = new Set<Runnable>();
  #settleStart: { resolve: (ports: Ports) => void; reject: (error: unknown) => void } | undefined;
  #hasRun = false;
  #failure: { error: unknown } | undefined;

  constructor(given: Pick<Context, 'operator' | 'options' | 'connections' | 'clock' | 'logger' | 'metrics'>) {
    const cache = new Cache(sharedSpecsOf(given), given.logger);
    const enqueue: Context['enqueue'] = (controller, key, options) => this.enqueue(controller, key, options);
    this.#context = {
      ...given,
      cache,
      memory: createMemory(),
      running: new Map(),
      lostNamespaces: new LostNamespaces(given),
      budget: createBudget({ ...given, cache, enqueue }),
      enqueue,
      fail: (error) => {
        this.#failure ??= { error };
        this.#stopping.abort();
      },
    };
    this.shards = new ShardSet(this.#context);
    this.started = new Promise((resolve, reject) => (this.#settleStart = { resolve, reject }));
    // `run` reports the failure, so no one has to wait for this.
    this.started.catch(() => undefined);
  }

  async run(signal: AbortSignal | undefined): Promise<void> {
    if (this.#hasRun) throw new KubeSyncerError('a manager runs once; create another');
    this.#hasRun = true;
    const stop = (): void => this.#stopping.abort();
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    await this.#runAll().catch(this.#context.fail);
    signal?.removeEventListener('abort', stop);
    this.#context.connections.close();
    this.#context.metrics.close();
    this.#settleStart?.reject(this.#failure?.error ?? new KubeSyncerError('the manager was stopped before it started'));
    if (this.#failure) throw this.#failure.error;
  }

  enqueue(controller: string, key: string, options?: EnqueueOptions): void {
    const names = this.#context.operator.controllers.map(({ name }) => name);
    if (!names.includes(controller))
      throw new KubeSyncerError(`there is no controller "${controller}"${didYouMean(String(controller), names)}`);
    this.shards.enqueue(controller, key, options);
  }

  async idle(): Promise<void> {
    await this.started;
    const isBusy = (): boolean => this.shards.all.some(({ isIdle }) => !isIdle);
    do {
      while (isBusy()) await pause(5);
      await this.#context.connections.flushEvents();
    } while (isBusy());
  }

  #createRunnables(): Runnable[] {
    const context = this.#context;
    const { leaderElection, shards } = context.options;
    const usesLeases = Boolean(leaderElection) || shards !== undefined;
    return [
      new ProbeServer(context, { runnables: () => this.#runnables, whyNotRunning: (one) => this.#whyNotRunning(one) }),
      // Webhooks come before the cache, since a list may need a conversion, and so outlast the last pass's writes.
      ...(servesWebhooks(context.operator, context.options) ? [webhookRunnable(context)] : []),
      cacheRunnable(context, this.shards),
      usesLeases ? leaderElectionRunnable(context, this.shards) : singleShardRunnable(context, this.shards),
    ];
  }

  async #runAll(): Promise<void> {
    const { operator, logger, fail } = this.#context;
    const stopping = this.#stopping.signal;
    const begun: Runnable[] = [];
    this.#runnables = this.#createRunnables();
    for (const runnable of this.#runnables) {
      if (stopping.aborted) break;
      begun.push(runnable);
      await runnable.start(stopping).then(() => this.#running.add(runnable), fail);
    }
    if (!stopping.aborted) {
      const ports = this.#runnables.reduce<Ports>((all, runnable) => ({ ...all, ...runnable.ports }), {});
      this.#settleStart?.resolve(ports);
      logger.info({ operator: operator.name, ...ports }, 'Started');
    }
    await aborted(stopping);
    for (const runnable of begun.toReversed()) await runnable.stop().catch(fail);
  }

  #whyNotRunning(runnable: Runnable): string | undefined {
    if (this.#stopping.signal.aborted) return 'stopping';
    return this.#running.has(runnable) ? undefined : `waiting for ${runnable.name} to start`;
  }
}
