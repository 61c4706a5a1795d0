import { setImmediate as nextTurn } from 'node:timers/promises';
import { CachedStore } from '../cache/cached-store.js';
import { Dependencies, Reader } from '../cache/dependencies.js';
import type { AnyController } from '../dsl/controller.js';
import type { EnqueueOptions } from '../dsl/reconciler.js';
import { Scope } from '../engine/scope.js';
import { LiveStore } from '../engine/stores/live-store.js';
import type { Store } from '../engine/stores/store.js';
import { parseKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import { Redactor } from '../patch/redactor.js';
import { WorkQueue, type QueueObserver } from '../queue/work-queue.js';
import { backoffDelay, type Backoff } from '../support/backoff.js';
import { sleep } from '../support/clock.js';
import { isRetryable, KubeSyncerError, messageOf } from '../support/errors.js';
import { withFields } from '../support/logger.js';
import { Fights } from './fights.js';
import type { Desk, Ending, Handler } from './handler.js';
import { Inbox } from './inbox.js';
import type { ControllerMetrics } from './metrics.js';
import { PlainHandler } from './plain-handler.js';
import { SyncHandler } from './sync-handler.js';
import type { Workplace } from './workplace.js';

/** What a controller keeps across shifts. */
export interface Staffing {
  readonly controller: AnyController;
  readonly workers: number;
  readonly metrics: ControllerMetrics;
  readonly observer: QueueObserver;
  /** Queues a key with whichever shift has its shard. */
  readonly enqueue: (key: string, options?: EnqueueOptions) => void;
}

const defaultTimeoutMs = 120_000;
const defaultResyncMs = 600_000;
// A pass that is still running this long after its deadline has ignored its signal.
const stuckAfterMs = 30_000;
// While real changes compete with the first list or a resync, one worker in this many is kept for them.
const workersPerSpare = 5;

/** Works off one controller's queue for one shift. */
export class Runner {
  readonly queue: WorkQueue;
  readonly #controller: AnyController;
  readonly #desk: Desk;
  readonly #handler: Handler;
  readonly #fights: Fights;
  readonly #backoff: Backoff;
  readonly #timeoutMs: number;
  readonly #deadlines = new Set<AbortController>();
  #isStarting = true;

  constructor(
    private readonly staffing: Staffing,
    workplace: Workplace,
    runsStartHook: boolean,
  ) {
    const { controller, workers, observer, metrics, enqueue } = staffing;
    const { operator, connections, clock, feeds } = workplace;
    this.#controller = controller;
    this.#backoff = { baseMs: controller.retry?.baseMs ?? 50, maxMs: controller.retry?.maxMs ?? 300_000 };
    this.#timeoutMs = controller.timeoutMs ?? defaultTimeoutMs;
    this.#fights = new Fights(operator, connections, clock);
    const mostLow = workers - Math.floor(workers / workersPerSpare);
    this.queue = new WorkQueue({ clock, backoff: this.#backoff, observer, mostLow });
    const inbox = new Inbox(this.queue, (key) => this.#fights.holdMs(key));
    const dependencies = new Dependencies();
    const retire = (key: string): void => {
      inbox.forget(key);
      dependencies.replace(key, undefined);
    };
    const owners = feeds.objects(connections.get(controller.cluster).name, controller.kind, controller.selector);
    const logger = withFields(workplace.logger, { controller: controller.name });
    this.#desk = { ...workplace, logger, owners, inbox, dependencies, metrics, enqueue, retire };
    this.#handler =
      controller.type === 'syncers'
        ? new SyncHandler(this.#desk, controller)
        : new PlainHandler(this.#desk, controller, runsStartHook);
  }

  get isIdle(): boolean {
    return !this.#isStarting && this.queue.depth === 0 && this.queue.activeSeconds().length === 0;
  }

  get isStuck(): boolean {
    return this.queue.activeSeconds().some((seconds) => seconds * 1000 > this.#timeoutMs + stuckAfterMs);
  }

  /** Resolves once `drain` has aborted and the running passes have ended. */
  async run(drain: AbortSignal): Promise<void> {
    const { halt } = this.#desk;
    const abortPasses = (): void => this.#deadlines.forEach((deadline) => deadline.abort(halt.reason));
    halt.addEventListener('abort', abortPasses);
    const subscriptions = this.#handler.subscribe();
    const stop = (): void => {
      for (const unsubscribe of subscriptions) unsubscribe();
      this.queue.shutDown();
    };
    drain.addEventListener('abort', stop);
    await this.#runStartHook(drain);
    this.#isStarting = false;
    const workers = Array.from({ length: this.staffing.workers }, () => this.#work());
    await Promise.all([...workers, this.#resyncPeriodically(drain)]);
  }

  enqueue(key: string, { afterMs, rateLimited }: EnqueueOptions = {}): void {
    if (rateLimited) this.queue.addRateLimited(key);
    else if (afterMs) this.queue.addAfter(key, afterMs);
    else this.#desk.inbox.add(key, 'enqueue').changedInputs.add('enqueue');
  }

  resync(): void {
    const { owners, inbox, isMine, logger } = this.#desk;
    for (const object of owners.list()) {
      try {
        const key = this.#handler.keyOf(object);
        if (key !== undefined && isMine(key)) inbox.add(key, 'resync', 'low');
      } catch {
        logger.error({ object: object.metadata.name }, 'filter or key threw, so the object is left out of the resync');
      }
    }
  }

  async #resyncPeriodically(drain: AbortSignal): Promise<void> {
    const { resyncMs = this.#controller.type === 'syncers' ? defaultResyncMs : 0 } = this.#controller;
    while (resyncMs > 0 && !drain.aborted) {
      await sleep(this.#desk.clock, resyncMs, drain);
      if (!drain.aborted) this.resync();
    }
  }

  async #runStartHook(drain: AbortSignal): Promise<void> {
    const { start } = this.#handler;
    const { dependencies, logger, clock } = this.#desk;
    for (let failures = 0; start && !drain.aborted; failures++) {
      const reader = new Reader('', dependencies);
      const { error } = await this.#inScope({ trigger: 'start' }, reader, new Set(), start);
      reader.release();
      if (!error) return;
      if (!isRetryable(error))
        throw new KubeSyncerError(`onStart of ${this.#controller.name} failed: ${error.message}`, { cause: error });
      logger.error({ error: error.message }, 'onStart failed; trying again');
      await sleep(clock, backoffDelay(this.#backoff, failures), drain);
    }
  }

  async #work(): Promise<void> {
    for (let key = await this.queue.take(); key !== undefined; key = await this.queue.take()) {
      await this.#process(key);
      this.queue.done(key);
      // A pass that needs no request never leaves the microtask queue, and would starve watches and Lease renewals.
      await nextTurn();
    }
  }

  async #process(key: string): Promise<void> {
    const { inbox, owners, dependencies, metrics, clock } = this.#desk;
    const startedAt = clock.now();
    const trigger = inbox.open(key);
    const [reader, written] = [new Reader(key, dependencies), new Set<string>()];
    const objectOf = (): StoredObject | undefined => owners.get(parseKey(key));
    metrics.started();
    await this.#fights.identifyRivals(key);

    const ending = await this.#inScope({ key, trigger: trigger.cause }, reader, written, async (scope) => {
      const object = objectOf();
      const result = await this.#handler.handle(scope, key, object);
      for (const { syncer, message } of this.#fights.observe(key, trigger, scope.changes)) {
        metrics.fight(syncer);
        scope.warn(object, 'FieldFight', message);
      }
      return result;
    });

    const exists = objectOf() !== undefined;
    if (!exists) reader.release();
    dependencies.replace(key, exists ? reader : undefined);
    const result = this.#schedule(key, ending);
    inbox.close(key, exists ? written : undefined);
    const flags = {
      terminal: ending.error && !isRetryable(ending.error),
      timedOut: clock.now() - startedAt >= this.#timeoutMs,
    };
    metrics.finished(result, (clock.now() - startedAt) / 1000, flags);
  }

  async #inScope(
    fields: object,
    reader: Reader,
    written: Set<string>,
    work: (scope: Scope) => Promise<Ending>,
  ): Promise<Ending> {
    const { operator, connections, feeds, namespaces, memory, clock, logger, halt, fence } = this.#desk;
    const home = connections.get(this.#controller.cluster);
    const [stores, secrets] = [new Map<string, Store>(), new Redactor()];
    const storeOf = (cluster?: string): Store => {
      const { name, client } = cluster === undefined ? home : connections.get(cluster);
      const store =
        stores.get(name) ??
        new CachedStore(
          new LiveStore(name, client, { namespaces, secrets, signal: halt, beforeSend: fence }),
          feeds,
          reader,
          written,
        );
      stores.set(name, store);
      return store;
    };
    const deadline = new AbortController();
    const expire = (): void =>
      deadline.abort(new KubeSyncerError(`the pass took longer than ${this.#timeoutMs / 1000} s`, { retryable: true }));
    const cancel = clock.after(this.#timeoutMs, expire);
    this.#deadlines.add(deadline);
    const scope = new Scope({
      operator,
      secrets,
      memory,
      clock,
      stores: storeOf,
      clusters: connections.names,
      logger: withFields(logger, fields),
      signal: deadline.signal,
      record: (object, event) => home.events.record(object, event, fence),
    });
    try {
      return await work(scope);
    } catch (error) {
      return { error: new Error(scope.secrets.text(messageOf(error))) };
    } finally {
      cancel();
      this.#deadlines.delete(deadline);
    }
  }

  #schedule(key: string, { error, waiting, againAfterMs }: Ending): Parameters<ControllerMetrics['finished']>[0] {
    const { logger, halt } = this.#desk;
    const { queue } = this;
    if (error && !halt.aborted) {
      const { limit = Infinity, always = false } = this.#controller.retry ?? {};
      const retries = (always || isRetryable(error)) && queue.failures(key) < limit;
      const retryInMs = retries ? Math.round(queue.addRateLimited(key)) : void queue.forget(key);
      logger.error(
        { key, error: error.message, retryInMs },
        retries ? 'The pass failed' : 'The pass failed, and waits for a change',
      );
    }
    if (error) return 'error';
    if (waiting !== undefined) logger.info({ key, waiting }, 'Waiting');
    if (waiting !== undefined && againAfterMs === undefined) {
      queue.addRateLimited(key);
      return 'requeue';
    }
    queue.forget(key);
    if (againAfterMs === undefined) return 'success';
    if (againAfterMs > 0) queue.addAfter(key, againAfterMs);
    else this.#desk.inbox.add(key, 'its own write');
    return 'requeue_after';
  }
}
