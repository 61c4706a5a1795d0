import { isSecret } from '../kinds/kind.js';
import { lastApplied } from '../kinds/secrets.js';
import type { KubeObject } from '../kinds/wire.js';
import { isObject, setOwn, type JsonObject } from '../support/json.js';
import type { PatchOperation } from './diff.js';
import { reservedPrefix } from './draft.js';
import { mask, maskerFor, maskWholeValues, spellingsOf } from './masking.js';

const longestText = 8192;

/** Stored Secrets by uid, for callers whose work spans several redactors. */
export interface RecentSecrets {
  set(uid: string, secret: KubeObject): unknown;
  values(): Iterable<KubeObject>;
}

/** Knows the Secrets that one pass has seen, and takes their values out of whatever leaves it. */
export class Redactor {
  readonly #secrets: Set<KubeObject>;

  constructor(private readonly recent?: RecentSecrets) {
    this.#secrets = new Set(recent?.values());
  }

  /** Costs nothing until something is redacted. A draft is read only then, so later edits to it count. */
  learn<T extends KubeObject | undefined>(object: T): T {
    if (!object || !isSecret(object)) return object;
    this.#secrets.add(object);
    if (object.metadata.uid && Object.isFrozen(object)) this.recent?.set(object.metadata.uid, object);
    return object;
  }

  get knowsSecrets(): boolean {
    return this.#secrets.size > 0;
  }

  /** For messages. */
  text(text: string): string {
    return this.knowsSecrets ? this.json(text.slice(0, longestText)) : text;
  }

  /** For field paths, whose ordinary words a Secret may hold too. Only a long value that is used as a key goes. */
  paths(paths: readonly string[]): readonly string[] {
    if (!this.knowsSecrets || paths.length === 0) return paths;
    const values = spellingsOf(this.#secrets);
    return paths.map((path) => maskWholeValues(path, values));
  }

  /** Masks the values wherever `mutate` copied them or a part of them, such as into a container's environment. */
  json<T>(root: T): T {
    if (!this.knowsSecrets) return root;
    const [values, texts] = [spellingsOf(this.#secrets), new Set<string>()];
    mapStrings(root, (text) => (texts.add(text), text));
    return mapStrings(root, maskerFor(texts, values), (key) => maskWholeValues(key, values));
  }

  /** An object that is safe to show. With `before`, a Secret's changed values are marked as such. */
  object(object: KubeObject, before?: KubeObject): KubeObject {
    const { apiVersion, kind, metadata, ...content } = isSecret(object) ? maskSecret(object, before) : object;
    // Names are not secret, even when a Secret happens to hold the same word.
    const { annotations, labels, ...names } = metadata;
    const masked = this.json({ maps: { labels, annotations }, content });
    return { apiVersion, kind, metadata: { ...names, ...masked.maps }, ...masked.content };
  }

  patch(target: KubeObject, operations: readonly PatchOperation[]): readonly PatchOperation[] {
    if (operations.length === 0) return operations;
    const paths = this.paths(operations.map(({ path }) => path));
    const values = this.json(operations.map(({ value }) => value));
    return operations.map(({ op, path, value }, index) => {
      const whole = isSecret(target) && /^\/(data|stringData)|last-applied-configuration$/.test(path);
      const shown = whole ? mapStrings(value, () => mask) : values[index];
      return { op, path: paths[index] ?? path, ...(value !== undefined && { value: shown }) };
    });
  }
}

function maskSecret(secret: KubeObject, before: KubeObject | undefined): KubeObject {
  const masked = { ...secret };
  const old = isObject(before?.['data']) ? before['data'] : {};
  for (const field of ['data', 'stringData']) {
    const data = secret[field];
    if (!isObject(data)) continue;
    const shown = (key: string): string =>
      Object.hasOwn(old, key) && old[key] !== data[key] ? `${mask} (changed)` : mask;
    masked[field] = Object.fromEntries(Object.keys(data).map((key) => [key, shown(key)]));
  }
  const { annotations } = secret.metadata;
  if (annotations?.[lastApplied])
    masked.metadata = { ...secret.metadata, annotations: { ...annotations, [lastApplied]: mask } };
  return masked;
}

function mapStrings<T>(value: T, change: (text: string) => string, changeKey = (key: string): string => key): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change, changeKey)) as T;
  if (!isObject(value)) return value;
  const result: JsonObject = {};
  for (const [key, field] of Object.entries(value)) {
    // The engine's own marks hold names. Its record of merged fields holds keys, and is masked as they are.
    if (key.startsWith(reservedPrefix) && typeof field === 'string') result[key] = changeKey(field);
    else if (field !== undefined) setOwn(result, changeKey(key), mapStrings(field, change, changeKey));
  }
  return result as T;
}
