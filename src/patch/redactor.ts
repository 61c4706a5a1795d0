import { isSecret } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { isObject, setOwn, type JsonObject } from '../support/json.js';
import type { PatchOperation } from './diff.js';

export const mask = '***';

// Shorter values match ordinary words too often to be found inside other text.
const shortestValue = 4;
// Parsers quote a snippet of their input, so a run of this length gives a value away.
const fragment = 8;
const longestText = 8192;
const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';

/** Knows the Secrets that one pass has seen, and takes their values out of whatever leaves it. */
export class Redactor {
  readonly #secrets = new Set<KubeObject>();

  /** Costs nothing until something is redacted. A draft is read only then, so later edits to it count. */
  learn<T extends KubeObject | undefined>(object: T): T {
    if (object && isSecret(object)) this.#secrets.add(object);
    return object;
  }

  get knowsSecrets(): boolean {
    return this.#secrets.size > 0;
  }

  /** For messages: masks whole values and fragments of them. */
  text(text: string): string {
    if (!this.knowsSecrets) return text;
    const values = this.#values();
    const bounded = text.slice(0, longestText);
    const hidden = new Uint8Array(bounded.length);
    const starts = new Map<string, number[]>();
    for (let at = 0; at + fragment <= bounded.length; at++) {
      const run = bounded.slice(at, at + fragment);
      if (!starts.get(run)?.push(at)) starts.set(run, [at]);
    }
    for (const value of values) {
      for (let at = 0; at + fragment <= value.length; at++) {
        for (const start of starts.get(value.slice(at, at + fragment)) ?? []) hidden.fill(1, start, start + fragment);
      }
      if (value.length >= fragment) continue;
      for (let at = bounded.indexOf(value); at >= 0; at = bounded.indexOf(value, at + 1))
        hidden.fill(1, at, at + value.length);
    }
    return bounded.replace(/[^]/g, (character, at: number) => (hidden[at] ? (hidden[at - 1] ? '' : mask) : character));
  }

  /** For objects: masks the values wherever `mutate` copied them, such as into a container's environment. */
  json<T>(root: T): T {
    if (!this.knowsSecrets) return root;
    const values = this.#values();
    const long = values.filter((value) => value.length >= fragment);
    return mapStrings(root, (text) =>
      values.includes(text) ? mask : long.reduce((masked, value) => masked.replaceAll(value, mask), text),
    );
  }

  /** An object that is safe to show. With `before`, a Secret's changed values are marked as such. */
  object(object: KubeObject, before?: KubeObject): KubeObject {
    const { apiVersion, kind, metadata, ...content } = isSecret(object) ? maskSecret(object, before) : object;
    // Names are not secret, even when a Secret happens to hold the same word.
    const { annotations, labels, ...names } = metadata;
    return { apiVersion, kind, metadata: { ...names, ...this.json({ labels, annotations }) }, ...this.json(content) };
  }

  patch(target: KubeObject, operations: readonly PatchOperation[]): PatchOperation[] {
    return operations.map((operation) => {
      if (operation.value === undefined) return operation;
      const whole = isSecret(target) && /^\/(data|stringData)|last-applied-configuration$/.test(operation.path);
      return { ...operation, value: whole ? mapStrings(operation.value, () => mask) : this.json(operation.value) };
    });
  }

  /** Every spelling in which a value could turn up, longest first. */
  #values(): string[] {
    const values = new Set<string>();
    for (const secret of this.#secrets) {
      for (const stored of [secret['data'], secret['stringData']].filter(isObject).flatMap(Object.values)) {
        const given = String(stored);
        for (const plain of [given, Buffer.from(given, 'base64').toString()]) {
          if (plain.trim().length < shortestValue) continue;
          const wellFormed = Buffer.from(plain).toString();
          values.add(plain).add(plain.trim()).add(Buffer.from(plain).toString('base64'));
          values.add(JSON.stringify(plain).slice(1, -1)).add(encodeURIComponent(wellFormed));
        }
      }
    }
    return [...values].sort((a, b) => b.length - a.length);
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

function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as T;
  if (!isObject(value)) return value;
  const result: JsonObject = {};
  for (const [key, field] of Object.entries(value))
    if (field !== undefined) setOwn(result, key, mapStrings(field, change));
  return result as T;
}
