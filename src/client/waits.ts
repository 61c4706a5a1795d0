import type { Clock } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';

/** Ends a wait. Only the first call counts. */
export interface Settle<T> {
  resolve: (value: T) => void;
  reject: (error: unknown) => void;
  /** Moves the deadline. */
  extend: (delayMs: number) => void;
}

interface Wait<T> {
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  /** Begins the work, and returns what undoes it after a failure. */
  start(settle: Settle<T>): (() => void) | void;
  onDeadline(settle: Settle<T>): void;
}

type Cancel = (reason: unknown) => void;

/** Everything that a client is waiting for, so that a deadline, a signal or closing can end it. */
export class Waits {
  readonly #all = new Set<Cancel>();
  // One listener for each signal, however many requests share it: Node warns from the eleventh.
  readonly #bySignal = new Map<AbortSignal, Set<Cancel>>();
  #closed = false;

  constructor(private readonly clock: Clock) {}

  throwIfEnded(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.#closed) throw closedError();
  }

  run<T>(wait: Wait<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const { signal } = wait;
      this.throwIfEnded(signal);
      let undo: (() => void) | void;
      const finish = (): boolean => {
        if (!this.#all.delete(settle.reject)) return false;
        cancelTimer();
        if (signal) this.#unwatch(signal, settle.reject);
        return true;
      };
      const settle: Settle<T> = {
        resolve: (value) => {
          if (finish()) resolve(value);
        },
        reject: (error) => {
          if (!finish()) return;
          undo?.();
          // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- a signal's reason is passed on as it is
          reject(error);
        },
        extend: (delayMs) => {
          cancelTimer();
          if (this.#all.has(settle.reject)) cancelTimer = this.clock.after(delayMs, expire);
        },
      };
      const expire = (): void => wait.onDeadline(settle);
      let cancelTimer = wait.deadlineMs === Infinity ? () => {} : this.clock.after(wait.deadlineMs, expire);
      this.#all.add(settle.reject);
      if (signal) this.#watch(signal, settle.reject);
      try {
        undo = wait.start(settle);
      } catch (error) {
        settle.reject(error);
      }
    });
  }

  pause(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
    return this.run<void>({ deadlineMs: delayMs, signal, start() {}, onDeadline: ({ resolve }) => resolve() });
  }

  close(): void {
    this.#closed = true;
    for (const cancel of this.#all) cancel(closedError());
  }

  #watch(signal: AbortSignal, cancel: Cancel): void {
    const sharing = this.#bySignal.get(signal);
    if (sharing) return void sharing.add(cancel);
    this.#bySignal.set(signal, new Set([cancel]));
    signal.addEventListener('abort', this.#onAbort);
  }

  #unwatch(signal: AbortSignal, cancel: Cancel): void {
    const sharing = this.#bySignal.get(signal);
    sharing?.delete(cancel);
    if (sharing?.size !== 0) return;
    this.#bySignal.delete(signal);
    signal.removeEventListener('abort', this.#onAbort);
  }

  readonly #onAbort = (event: Event): void => {
    const signal = event.target as AbortSignal;
    for (const cancel of this.#bySignal.get(signal) ?? []) cancel(signal.reason);
  };
}

/** Settles as the promise does, unless the signal aborts first. The work behind it is shared, so it goes on. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined, waits: Waits): Promise<T> {
  if (!signal) return promise;
  promise.catch(() => undefined);
  // The work has a deadline of its own.
  return waits.run<T>({
    deadlineMs: Infinity,
    signal,
    start: ({ resolve, reject }) => void promise.then(resolve, reject),
    onDeadline() {},
  });
}

function closedError(): Error {
  return new KubeSyncerError('The client is closed');
}
