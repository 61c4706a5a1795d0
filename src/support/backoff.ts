/** A delay that doubles with each failure. */
export interface Backoff {
  readonly baseMs: number;
  readonly maxMs: number;
}

/** The delay after a number of earlier failures, starting at `baseMs` for none. */
export function backoffDelay({ baseMs, maxMs }: Backoff, earlierFailures: number): number {
  return Math.min(maxMs, baseMs * 2 ** Math.min(earlierFailures, 62));
}

/** Stretches a delay by up to `spread` of itself, so that many clients do not act in step. */
export function jitter(delayMs: number, spread = 0.5): number {
  return delayMs * (1 + Math.random() * spread);
}
