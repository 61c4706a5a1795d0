import type { KubeObject } from '../kinds/wire.js';
import { Redactor } from './redactor.js';

// A bound by size, since a single list can give hundreds of Secrets.
const generationSize = 2 * 2 ** 20;

/**
 * The stored Secrets that a series of calls has seen, so that one call can read a Secret and the next one use it. It
 * knows those of the current generation and of the one before. Each is indexed once, and not again for every call.
 */
export class RecentSecrets {
  #known = new Redactor();
  /** By their content, which many versions and copies of a Secret share. */
  #generation = new Map<string, KubeObject>();
  #size = 0;

  /** A redactor for one call. */
  redactor(): Redactor {
    return this.#known.fork((secret) => this.#add(secret));
  }

  #add(secret: KubeObject): void {
    const content = JSON.stringify({ ...secret, metadata: undefined });
    if (this.#generation.has(content)) return;
    if (this.#size > generationSize) this.#beginGeneration();
    this.#generation.set(content, this.#known.learn(secret));
    this.#size += JSON.stringify(secret).length;
  }

  #beginGeneration(): void {
    this.#known = new Redactor();
    for (const secret of this.#generation.values()) this.#known.learn(secret);
    this.#generation = new Map();
    this.#size = 0;
  }
}
