import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as pause } from 'node:timers/promises';
import { Feeds } from '../cache/feeds.js';
import { internals, type Controller } from '../dsl/controller.js';
import { defineOperator, type Operator } from '../dsl/operator.js';
import type { EnqueueOptions, Key } from '../dsl/reconciler.js';
import { Connections } from '../engine/connections.js';
import type { Engine } from '../engine/engine.js';
import { createMemory } from '../engine/scope.js';
import { nextFiring } from '../queue/schedule.js';
import { systemClock, type Clock } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';
import type { Logger } from '../support/logger.js';
import { didYouMean } from '../support/suggest.js';
import { createLogger } from './default-logger.js';
import { childFeedsOf, feedSpecsOf, isInShard, probesOf } from './feed-specs.js';
import { coordinate, type Term } from './leases/coordinator.js';
import { checkManagerOptions, type ManagerOptions } from './manager-options.js';
import { createMetrics, noMetrics, type Metrics } from './metrics.js';
import { keyText } from './plain-handler.js';
import { openPorts, type Ports } from './probes.js';
import type { Runner, Staffing } from './runner.js';
import { Shift, type Premises } from './shift.js';

/** Runs an operator: watches, queues, leader election, metrics. */
export interface Manager {
  /** The kubeconfig context in use, its server and its default namespace. */
  readonly target: Engine['target'];
  /**
   * Runs until the signal aborts; then it lets passes finish, sends their events and releases its Leases. It rejects if
   * it cannot start, naming the missing CRD or permission. A manager runs once.
   */
  readonly run: (signal?: AbortSignal) => Promise<void>;
  /** Resolves once the caches are filled and, without leader election, work has begun. Rejects if `run` ends first. */
  readonly started: Promise<Ports>;
  /** Queues a key. One that comes before this replica works on its shard waits until it does. */
  readonly enqueue: (controller: Controller | string, key: Key, options?: EnqueueOptions) => void;
  /** Queues every object, behind real changes. */
  readonly resync: () => void;
  /** Resolves when no pass is due or running and all events are sent. A change may still be on its way. */
  readonly idle: () => Promise<void>;
}

/** Reads the kubeconfigs and gives a manager. Nothing is sent, and no port opens, until it runs. */
export async function createManager(declared: Operator, options: ManagerOptions = {}): Promise<Manager> {
  const operator = defineOperator(declared);
  checkManagerOptions(options);
  const { clock = systemClock, logger = createLogger(), namespaces = operator.namespaces } = options;
  for (const controller of operator.controllers.map(internals)) {
    // A bad expression should stop the start, not the first leader.
    if (controller.type === 'reconcile') controller.schedules?.forEach((schedule) => nextFiring(schedule, clock.now()));
  }
  const metrics = options.metricsAddress === undefined ? noMetrics : await createMetrics();
  const settings = { ...options, clock, logger, namespaces };
  const onRequest: Metrics['request'] = (request) => metrics.request(request);
  const connections = await Connections.open(operator.name, operator.clusters ?? {}, { ...settings, onRequest });
  const manager = new RunningManager(operator, settings, connections, metrics);
  const { context, server, namespace } = connections.get().client;
  return {
    target: { context, server, namespace },
    started: manager.started,
    run: (signal) => manager.run(signal),
    enqueue: (controller, key, when) =>
      manager.enqueue(typeof controller === 'string' ? controller : controller.name, keyText(key), when),
    resync: () => manager.runners().forEach((runner) => runner.resync()),
    idle: () => manager.idle(),
  };
}

class RunningManager {
  readonly started: Promise<Ports>;
  readonly #shifts = new Set<Shift>();
  readonly #early = new Map<string, { controller: string; key: string; options: EnqueueOptions | undefined }>();
  readonly #stopping = new AbortController();
  readonly #premises: Premises;
  readonly #probes: Feeds;
  #settleStart: { resolve: (ports: Ports) => void; reject: (error: unknown) => void } | undefined;
  #state: 'new' | 'filling' | 'running' = 'new';
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly operator: Operator,
    private readonly options: ManagerOptions & { readonly clock: Clock; readonly logger: Logger },
    private readonly connections: Connections,
    private readonly metrics: Metrics,
  ) {
    const { clock, logger, namespaces, startupTimeoutMs = 120_000, shutdownTimeoutMs = 20_000 } = options;
    const specs = feedSpecsOf(operator, connections, namespaces);
    const children = specs.filter(({ holds }) => holds === 'children');
    this.#probes = new Feeds(probesOf(children), logger);
    this.#premises = {
      ...{ operator: operator.name, namespaces, connections, clock, logger, startupTimeoutMs, shutdownTimeoutMs },
      memory: createMemory(),
      feeds: new Feeds(
        specs.filter(({ holds }) => holds !== 'children'),
        logger,
      ),
      childFeeds: (shard) => childFeedsOf(children, operator, shard),
      staff: operator.controllers.map((controller) => this.#staff(controller)),
      fail: (error) => {
        this.#failure ??= { error };
        this.#stopping.abort();
      },
    };
    this.started = new Promise((resolve, reject) => (this.#settleStart = { resolve, reject }));
    // `run` reports the failure, so no one has to wait for this.
    this.started.catch(() => undefined);
  }

  async run(signal: AbortSignal | undefined): Promise<void> {
    if (this.#state !== 'new') throw new KubeSyncerError('a manager runs once; create another');
    this.#state = 'filling';
    const stop = (): void => this.#stopping.abort();
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    await this.#serve().catch(this.#premises.fail);
    signal?.removeEventListener('abort', stop);
    await this.#premises.feeds.stop();
    this.connections.close();
    this.metrics.close();
    this.#settleStart?.reject(this.#failure?.error ?? new KubeSyncerError('the manager was stopped before it started'));
    if (this.#failure) throw this.#failure.error;
  }

  runners(controller?: string): Runner[] {
    return [...this.#shifts].flatMap(({ runners }) =>
      controller === undefined ? [...runners.values()] : (runners.get(controller) ?? []),
    );
  }

  enqueue(controller: string, key: string, options?: EnqueueOptions): void {
    const names = this.operator.controllers.map(({ name }) => name);
    if (!names.includes(controller))
      throw new KubeSyncerError(`there is no controller "${controller}"${didYouMean(String(controller), names)}`);
    const runner = [...this.#shifts].find(({ shard }) => isInShard(key, shard))?.runners.get(controller);
    if (runner) runner.enqueue(key, options);
    else this.#early.set(`${controller} ${key}`, { controller, key, options });
  }

  async idle(): Promise<void> {
    await this.started;
    const isBusy = (): boolean =>
      [...this.#shifts].some(
        ({ runners }) => runners.size === 0 || [...runners.values()].some(({ isIdle }) => !isIdle),
      );
    do {
      while (isBusy()) await pause(5);
      await this.connections.flushEvents();
    } while (isBusy());
  }

  async #serve(): Promise<void> {
    const { feeds, startupTimeoutMs, fail } = this.#premises;
    const stopping = this.#stopping.signal;
    const { close, ...ports } = await openPorts(this.options, {
      metrics: this.metrics,
      unhealthy: () =>
        this.operator.controllers
          .filter(({ name }) => this.runners(name).some(({ isStuck }) => isStuck))
          .map(({ name }) => `a worker of ${name} is stuck`)[0],
      // Holding a Lease is no part of it, or a rolling update would wait for ever.
      unready: () =>
        stopping.aborted ? 'stopping' : this.#state === 'running' ? undefined : 'the caches are not filled yet',
    });
    try {
      await feeds.start(startupTimeoutMs, stopping, fail);
      const markStarted = (): void => {
        this.#state = 'running';
        this.#settleStart?.resolve(ports);
        this.options.logger.info({ operator: this.operator.name, ...ports }, 'Started');
      };
      if (stopping.aborted) return;
      if (!this.options.leaderElection && this.options.shards === undefined)
        return await this.#runShift(undefined, stopping, markStarted);
      // Children are cached only under a Lease, but a replica that could not do so must not pass for ready.
      await this.#probes.start(startupTimeoutMs, stopping, fail).finally(() => this.#probes.stop());
      if (this.#stopping.signal.aborted) return;
      markStarted();
      await this.#runWithLeases(stopping);
    } finally {
      await close();
    }
  }

  #runWithLeases(stopping: AbortSignal): Promise<void> {
    const { leaderElection, shards, logger } = this.options;
    const { client } = this.connections.get();
    const {
      name = this.operator.name,
      namespace = client.namespace,
      identity = `${hostname()}_${randomUUID()}`,
      ...timing
    } = typeof leaderElection === 'object' ? leaderElection : {};
    const work = async (term: Term, drain: AbortSignal): Promise<void> => {
      const lease = shards === undefined ? name : `${name}-shard-${term.shard}`;
      this.metrics.leading(lease, true);
      await this.#runShift(term, drain).finally(() => this.metrics.leading(lease, false));
    };
    if (shards === undefined) this.metrics.leading(name, false);
    return coordinate(
      { client, clock: systemClock, logger, namespace, name, identity, shards, timing, work },
      stopping,
    );
  }

  async #runShift(term: Term | undefined, drain: AbortSignal, onStarted?: () => void): Promise<void> {
    const shift = new Shift(this.#premises, { index: term?.shard ?? 0, count: this.options.shards ?? 1 }, term);
    this.#shifts.add(shift);
    const started = (): void => {
      for (const [id, { controller, key, options }] of this.#early) {
        if (isInShard(key, shift.shard) && this.#early.delete(id)) this.enqueue(controller, key, options);
      }
      onStarted?.();
    };
    await shift.run(drain, started).finally(() => this.#shifts.delete(shift));
  }

  #staff(declared: Controller): Staffing {
    const controller = internals(declared);
    const { name, workers = this.options.workers ?? 5 } = controller;
    const queues = (): Runner['queue'][] => this.runners(name).map(({ queue }) => queue);
    const observer = this.metrics.queue(name, () => ({
      depth: queues().reduce((sum, { depth }) => sum + depth, 0),
      activeSeconds: queues().flatMap((queue) => queue.activeSeconds()),
    }));
    return {
      controller,
      workers,
      observer,
      metrics: this.metrics.controller(name, workers),
      enqueue: (key, options) => this.enqueue(name, key, options),
    };
  }
}
