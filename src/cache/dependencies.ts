import type { Query } from '../engine/stores/store.js';
import { formatKey, groupKind, type KindRef, type ObjectKey } from '../kinds/kind.js';
import { matchesSelector } from '../kinds/selector.js';
import type { StoredObject } from '../kinds/wire.js';

/** An object that someone reads. Its content is held for as long as anyone does, and that of no other object is. */
export interface Dependency {
  readonly readers: Set<Reader>;
  content?: StoredObject | undefined;
}

const objectId = (cluster: string, kind: KindRef, key: ObjectKey): string =>
  `${cluster} ${groupKind(kind)} ${formatKey(key)}`;
const scopeId = (cluster: string, kind: KindRef, namespace = ''): string =>
  `${cluster} ${groupKind(kind)} ${namespace}`;

/** What one pass read. A read is noted before it is made, so no change can slip in between. */
export class Reader {
  readonly objects = new Set<string>();
  readonly queries: { readonly scope: string; readonly query: Query }[] = [];

  constructor(
    readonly key: string,
    private readonly index: Dependencies,
  ) {}

  object(cluster: string, kind: KindRef, key: ObjectKey): Dependency {
    const id = objectId(cluster, kind, key);
    const dependency = this.index.byObject.get(id) ?? { readers: new Set() };
    this.index.byObject.set(id, dependency);
    dependency.readers.add(this);
    this.objects.add(id);
    return dependency;
  }

  query(cluster: string, kind: KindRef, query: Query): void {
    // An invalid selector has to fail its own pass, and not every later event.
    matchesSelector(query.selector ?? {}, {});
    const scope = scopeId(cluster, kind, query.namespace);
    this.queries.push({ scope, query });
    this.index.byScope.set(scope, (this.index.byScope.get(scope) ?? new Set()).add(this));
  }

  /** Keeps held content as new as a write's answer. */
  refresh(cluster: string, object: StoredObject): void {
    const dependency = this.index.byObject.get(objectId(cluster, object, object.metadata));
    if (dependency?.content) dependency.content = object;
  }

  release(): void {
    const { byObject, byScope } = this.index;
    for (const id of this.objects) {
      const readers = byObject.get(id)?.readers;
      if (readers?.delete(this) && readers.size === 0) byObject.delete(id);
    }
    for (const { scope } of this.queries) {
      const readers = byScope.get(scope);
      if (readers?.delete(this) && readers.size === 0) byScope.delete(scope);
    }
  }
}

/** Which keys read which objects in their latest pass, whether or not those existed. */
export class Dependencies {
  readonly byObject = new Map<string, Dependency>();
  readonly byScope = new Map<string, Set<Reader>>();
  readonly #latest = new Map<string, Reader>();

  /** Makes a finished pass's reads the key's. Without a reader, the key depends on nothing. */
  replace(key: string, reader: Reader | undefined): void {
    this.#latest.get(key)?.release();
    if (reader && reader.objects.size + reader.queries.length > 0) this.#latest.set(key, reader);
    else this.#latest.delete(key);
  }

  /** The keys that a change of this object concerns. */
  keysFor(cluster: string, object: StoredObject): string[] {
    const { namespace, labels } = object.metadata;
    const readers = [...(this.byObject.get(objectId(cluster, object, object.metadata))?.readers ?? [])];
    for (const scope of new Set([scopeId(cluster, object, namespace), scopeId(cluster, object)])) {
      for (const reader of this.byScope.get(scope) ?? []) {
        if (
          reader.queries.some((entry) => entry.scope === scope && matchesSelector(entry.query.selector ?? {}, labels))
        )
          readers.push(reader);
      }
    }
    return readers.map(({ key }) => key);
  }
}
