import type { Clock } from './clock.js';

/** Allows a burst, then a steady rate. */
export class TokenBucket {
  #tokens: number;
  #filledAt: number;

  constructor(
    private readonly clock: Clock,
    private readonly perSecond: number,
    private readonly burst: number,
  ) {
    this.#tokens = burst;
    this.#filledAt = clock.now();
  }

  /** Takes a token if there is one. */
  tryTake(): boolean {
    this.#refill();
    if (this.#tokens < 1) return false;
    this.#tokens -= 1;
    return true;
  }

  /** Takes a token, on credit if need be. Returns the milliseconds until it is due. */
  reserve(): number {
    this.#refill();
    this.#tokens -= 1;
    return Math.max(0, (-this.#tokens / this.perSecond) * 1000);
  }

  #refill(): void {
    const now = this.clock.now();
    const earned = (Math.max(0, now - this.#filledAt) / 1000) * this.perSecond;
    this.#tokens = Math.min(this.burst, this.#tokens + earned);
    this.#filledAt = now;
  }
}
