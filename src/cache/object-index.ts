import type { ObjectKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';

/** Objects of one kind, found by key, by namespace, or by one value derived from each. */
export class ObjectIndex {
  readonly #byNamespace = new Map<string, Map<string, StoredObject>>();
  readonly #byValue = new Map<string, Set<StoredObject>>();
  readonly #values = new Map<StoredObject, string>();

  constructor(private readonly indexBy: (object: StoredObject) => string | undefined) {}

  get({ namespace = '', name }: ObjectKey): StoredObject | undefined {
    return this.#byNamespace.get(namespace)?.get(name);
  }

  list(namespace?: string): StoredObject[] {
    if (namespace !== undefined) return [...(this.#byNamespace.get(namespace)?.values() ?? [])];
    return [...this.#byNamespace.values()].flatMap((byName) => [...byName.values()]);
  }

  indexed(value: string): StoredObject[] {
    return [...(this.#byValue.get(value) ?? [])];
  }

  /** Puts an object under a key, or with `undefined` empties the key. */
  set({ namespace = '', name }: ObjectKey, object: StoredObject | undefined): void {
    const byName = this.#byNamespace.get(namespace) ?? new Map<string, StoredObject>();
    const old = byName.get(name);
    if (old === object) return;
    if (old) this.#unindex(old);
    if (object) {
      this.#byNamespace.set(namespace, byName.set(name, object));
      this.#index(object);
    } else {
      byName.delete(name);
      if (byName.size === 0) this.#byNamespace.delete(namespace);
    }
  }

  #index(object: StoredObject): void {
    const value = this.indexBy(object);
    if (value === undefined) return;
    this.#values.set(object, value);
    this.#byValue.set(value, (this.#byValue.get(value) ?? new Set<StoredObject>()).add(object));
  }

  #unindex(object: StoredObject): void {
    const value = this.#values.get(object);
    if (value === undefined) return;
    this.#values.delete(object);
    const sharing = this.#byValue.get(value);
    sharing?.delete(object);
    if (sharing?.size === 0) this.#byValue.delete(value);
  }
}
