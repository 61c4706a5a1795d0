import { setMaxListeners } from 'node:events';
import type { FeedSpec } from '../cache/feed.js';
import { Feeds } from '../cache/feeds.js';
import { aborted, endsWithin } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';
import { isInShard, type Shard } from './feed-specs.js';
import type { Term } from './leases/coordinator.js';
import { Runner, type Staffing } from './runner.js';
import type { Workplace } from './workplace.js';

// Other shards may keep the events coming, and this one's owners wait for as long as it is held.
const longestFlushMs = 8000;

/** What all the shifts of a manager share. */
export interface Premises extends Omit<Workplace, 'isMine' | 'halt' | 'fence'> {
  readonly childFeeds: (shard: Shard) => FeedSpec[];
  readonly staff: readonly Staffing[];
  readonly startupTimeoutMs: number;
  readonly shutdownTimeoutMs: number;
  /** Stops the manager. */
  readonly fail: (error: unknown) => void;
}

/** The controllers' work on one shard, for as long as this replica holds it. Without leases, there is one shift. */
export class Shift {
  /** By controller name. Empty until the shard's children are cached. */
  readonly runners = new Map<string, Runner>();
  readonly #halt = new AbortController();

  constructor(
    private readonly premises: Premises,
    readonly shard: Shard,
    private readonly term: Term | undefined,
  ) {}

  /** Ends when `drain` has aborted, the running passes are over, and their events are sent. */
  async run(drain: AbortSignal, onStarted: () => void): Promise<void> {
    const { logger, childFeeds, feeds: shared, startupTimeoutMs, fail } = this.premises;
    const { term } = this;
    // Every request in flight and every runner listens to these.
    setMaxListeners(0, this.#halt.signal, drain);
    term?.signal.addEventListener('abort', () => this.#halt.abort(term.signal.reason));
    // Listed afresh, so that nothing is decided on a cache that is behind the previous holder's writes.
    const feeds = new Feeds(childFeeds(this.shard), logger, shared);
    try {
      await feeds.start(startupTimeoutMs, drain, fail);
      if (!drain.aborted) await this.#work(feeds, drain, onStarted);
    } finally {
      this.#halt.abort(new KubeSyncerError('this replica has stopped working on the owner', { retryable: true }));
      await feeds.stop();
    }
  }

  async #work(feeds: Feeds, drain: AbortSignal, onStarted: () => void): Promise<void> {
    const { staff, connections, shutdownTimeoutMs, logger, fail } = this.premises;
    const halt = this.#halt.signal;
    const fence = (): void => {
      halt.throwIfAborted();
      this.term?.assertHeld();
    };
    const workplace = { ...this.premises, feeds, halt, fence, isMine: (key: string) => isInShard(key, this.shard) };
    for (const staffing of staff)
      this.runners.set(staffing.controller.name, new Runner(staffing, workplace, this.shard.index === 0));
    const finished = Promise.all([...this.runners.values()].map((runner) => runner.run(drain).catch(fail)));
    onStarted();

    await aborted(drain);
    if (!(await endsWithin(shutdownTimeoutMs, finished)))
      logger.warn({ shard: this.shard.index }, 'Some passes did not end in time, and are given up');
    if (!halt.aborted) await endsWithin(longestFlushMs, connections.flushEvents());
  }
}
