import type { Feed } from '../cache/feed.js';
import type { Scope } from '../engine/scope.js';
import type { StoredObject } from '../kinds/wire.js';
import type { Dependencies } from '../cache/dependencies.js';
import type { EnqueueOptions } from '../dsl/reconciler.js';
import type { Inbox } from './inbox.js';
import type { ControllerMetrics } from './metrics.js';
import type { Workplace } from './workplace.js';

/** How a pass ended, as far as the queue cares. */
export interface Ending {
  /** Clear of Secret values. */
  readonly error?: Error | undefined;
  readonly againAfterMs?: number | undefined;
  /** Asks for a retry with backoff that is not an error, and says why. */
  readonly waiting?: string | undefined;
}

/** What a handler gets from the runner that drives it. */
export interface Desk extends Workplace {
  /** The controller's own objects. */
  readonly owners: Feed;
  readonly inbox: Inbox;
  readonly dependencies: Dependencies;
  readonly metrics: ControllerMetrics;
  readonly enqueue: (key: string, options?: EnqueueOptions) => void;
  /** Drops all that is kept for a key whose object is gone. */
  readonly retire: (key: string) => void;
}

/** What differs between a controller of syncers and a plain one. */
export interface Handler {
  /** Routes events to keys. Returns the functions that undo it. */
  subscribe(): (() => void)[];
  /** The key that a resync queues for an object, if any. */
  keyOf(object: StoredObject): string | undefined;
  /** Runs before the first key, and again until it ends without an error. */
  readonly start?: ((scope: Scope) => Promise<Ending>) | undefined;
  handle(scope: Scope, key: string, object: StoredObject | undefined): Promise<Ending>;
}
