/** Keys in order of arrival, each with its time of arrival. Every operation takes constant time. */
export class Lane {
  readonly #arrivals = new Map<string, number>();
  // A fresh iterator would step over every deleted entry again, which makes draining quadratic.
  #front: Iterator<[string, number], undefined> | undefined;

  get size(): number {
    return this.#arrivals.size;
  }

  has(key: string): boolean {
    return this.#arrivals.has(key);
  }

  push(key: string, arrivedAt: number): void {
    this.#arrivals.set(key, arrivedAt);
  }

  /** Takes a key out of the line. Returns when it arrived, if it was there. */
  remove(key: string): number | undefined {
    const arrivedAt = this.#arrivals.get(key);
    this.#arrivals.delete(key);
    if (this.size === 0) this.#front = undefined;
    return arrivedAt;
  }

  shift(): [key: string, arrivedAt: number] | undefined {
    if (this.size === 0) return undefined;
    this.#front ??= this.#arrivals.entries();
    const first = this.#front.next().value;
    if (first) this.remove(first[0]);
    return first;
  }

  clear(): void {
    this.#arrivals.clear();
    this.#front = undefined;
  }
}
