import type { Client, ListQuery, WatchEventType } from '../client/client.js';
import type { Resource } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import { backoffDelay, jitter, type Backoff } from '../support/backoff.js';
import { sleep, type Clock } from '../support/clock.js';
import { ApiError, isApiError } from '../support/errors.js';

// With jitter and the client's grace, a silent connection is noticed within 105 s.
const watchSeconds = 60;
const healthyAfterMs = 1000;
const outageBackoff: Backoff = { baseMs: 200, maxMs: 2000 };
const refusalBackoff: Backoff = { baseMs: 500, maxMs: 15_000 };

/** What to mirror. */
export interface Subject {
  readonly client: Client;
  readonly resource: Resource;
  readonly query: ListQuery;
  readonly clock: Clock;
}

/** Where a reflector reports. */
export interface Sink {
  /** Trims an object as it arrives. */
  transform: (object: StoredObject) => StoredObject;
  onListStart(): void;
  onList(items: StoredObject[], version: string): void;
  onEvent(type: WatchEventType, object: StoredObject): void;
  /** A list arrived or a watch opened. */
  onSuccess(): void;
  onFailure(error: unknown): void;
}

/** Lists, then watches from there, resuming or listing again as need be. */
export class Reflector {
  /** Where to resume. Without it, the next round lists. */
  #version: string | undefined;
  #backoff = outageBackoff;
  #fruitlessRounds = 0;

  constructor(
    private readonly subject: Subject,
    private readonly sink: Sink,
  ) {}

  /** Runs until the signal aborts. It never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let backoff = outageBackoff;
      try {
        await this.#watch(this.#version ?? (await this.#list(signal)), signal);
      } catch (error) {
        if (signal.aborted) return;
        // The version has expired (410), is ahead of the server (504), or belongs to a kind that has gone (404).
        if (isApiError(error, 404, 410, 504)) this.#version = undefined;
        if (error instanceof ApiError && error.code < 500 && error.code !== 429) backoff = refusalBackoff;
        // One expiry is routine.
        const routine = isApiError(error, 410) && (this.#fruitlessRounds === 0 || this.#backoff !== backoff);
        if (!routine) this.sink.onFailure(error);
      }
      await this.#backOff(backoff, signal);
    }
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { client, resource, query } = this.subject;
    this.sink.onListStart();
    const { items, resourceVersion } = await client.list(resource, query, { signal, transform: this.sink.transform });
    signal.throwIfAborted();
    this.sink.onSuccess();
    this.sink.onList(items, resourceVersion);
    return (this.#version = resourceVersion);
  }

  async #watch(resourceVersion: string, signal: AbortSignal): Promise<void> {
    const { client, resource, query, clock } = this.subject;
    const timeoutSeconds = Math.floor(jitter(watchSeconds));
    let openedAt = Infinity;
    const onOpen = (): void => {
      openedAt = clock.now();
      this.sink.onSuccess();
    };
    const onEvent = (type: WatchEventType, object: StoredObject): void => {
      this.#version = object.metadata.resourceVersion;
      if (type !== 'BOOKMARK') this.#fruitlessRounds = 0;
      this.sink.onEvent(type, object);
    };
    try {
      await client.watch(resource, { ...query, resourceVersion, timeoutSeconds }, onEvent, signal, onOpen);
    } finally {
      if (clock.now() - openedAt >= healthyAfterMs) this.#fruitlessRounds = 0;
    }
  }

  /** The first new try is immediate. A server that has just come back is not made to pay for its outage. */
  async #backOff(backoff: Backoff, signal: AbortSignal): Promise<void> {
    if (backoff !== this.#backoff) this.#fruitlessRounds = Math.min(this.#fruitlessRounds, 1);
    this.#backoff = backoff;
    const earlier = this.#fruitlessRounds++;
    if (earlier > 0) await sleep(this.subject.clock, jitter(backoffDelay(backoff, earlier - 1)), signal);
  }
}
