import type { InformerEvent } from '../cache/informer.js';
import { transitionOf } from '../cache/own-writes.js';
import { describeObject } from '../kinds/kind.js';
import type { WorkQueue } from '../queue/work-queue.js';

/** Why a pass runs. */
export interface Trigger {
  /** The first cause, for the log. */
  readonly cause: string;
  /** What has changed that makes a new write only natural: the uids of the owner and of what it reads, or the time. */
  readonly changedInputs: Set<string>;
}

/** Decides which events become passes, and remembers why. Those that only echo a key's own writes do not. */
export class Inbox {
  readonly #triggers = new Map<string, Trigger>();
  /** The transitions that each key's latest pass made. */
  readonly #written = new Map<string, Set<string>>();
  /** An echo can arrive before the answer to its write, so events wait while their key's pass runs. */
  readonly #deferred = new Map<string, { event: InformerEvent; isInput: boolean }[]>();

  constructor(
    private readonly queue: WorkQueue,
    /** How long a key is being held back. */
    private readonly holdMs: (key: string) => number,
  ) {}

  notify(key: string, event: InformerEvent, isInput: boolean): void {
    const deferred = this.#deferred.get(key);
    if (deferred) deferred.push({ event, isInput });
    else if (!this.#written.get(key)?.has(transitionOf(event))) this.#admit(key, event, isInput);
  }

  add(key: string, cause: string, priority: 'high' | 'low' = 'high'): Trigger {
    const trigger = this.#triggers.get(key) ?? { cause, changedInputs: new Set() };
    this.#triggers.set(key, trigger);
    const holdMs = this.holdMs(key);
    if (holdMs > 0) this.queue.addAfter(key, holdMs);
    else this.queue.add(key, priority);
    return trigger;
  }

  /** Starts a pass. */
  open(key: string): Trigger {
    const trigger = this.#triggers.get(key);
    this.#triggers.delete(key);
    this.#deferred.set(key, []);
    if (trigger) return trigger;
    const isRetry = this.queue.failures(key) > 0;
    return { cause: isRetry ? 'retry' : 'timer', changedInputs: new Set(isRetry ? [] : ['time']) };
  }

  /** Ends a pass. `written` are its writes, or nothing if the key's object is gone. */
  close(key: string, written: Set<string> | undefined): void {
    const [earlier, deferred = []] = [this.#written.get(key), this.#deferred.get(key)];
    this.#deferred.delete(key);
    if (!written) this.#written.delete(key);
    else if (written.size > 0) this.#written.set(key, written);
    for (const { event, isInput } of deferred) {
      const transition = transitionOf(event);
      if (!written?.has(transition) && !earlier?.has(transition)) this.#admit(key, event, isInput);
    }
  }

  /** Drops what is kept for a key whose object is gone. */
  forget(key: string): void {
    this.#written.delete(key);
    this.queue.cancelDelayed(key);
    this.queue.forget(key);
  }

  #admit(key: string, { type, object, initial }: InformerEvent, isInput: boolean): void {
    const cause = initial ? 'start' : `${describeObject(object, object.metadata)} ${type}`;
    const trigger = this.add(key, cause, initial ? 'low' : 'high');
    if (isInput) trigger.changedInputs.add(object.metadata.uid);
  }
}
