import { isSecret } from '../kinds/kind.js';
import { lastApplied } from '../kinds/secrets.js';
import type { KubeObject } from '../kinds/wire.js';
import { resourceFields } from '../schema/fields.js';
import { getOwn, isObject, setOwn, type JsonObject } from '../support/json.js';
import { unquoted } from './decodings.js';
import type { PatchOperation } from './diff.js';
import { reservedPrefix } from './draft.js';
import { displacedStrings, lostLines, namesIn } from './former-values.js';
import { longestWholeValue, mask, masked, SecretValues } from './masking.js';

const longestText = 8192;
const publicFields = new Set(['apiVersion', 'kind', 'metadata', 'type', 'immutable', 'status']);

/** Knows the Secrets that one pass has seen, and takes their values out of whatever leaves it. */
export class Redactor {
  #values = new SecretValues();
  #hasInherited = false;
  /** What may be previous values of those Secrets. It is a guess, so it applies to messages only. */
  readonly #formerValues = new SecretValues();
  /** The names in the objects that held them. A name is not secret, even where a command repeats it. */
  #names = '';
  readonly #seen = new Set<string>();
  #unread: KubeObject[] = [];
  #unreadWrites: [before: KubeObject, after: KubeObject | undefined][] = [];
  /** The latest draft, which `mutate` may still be editing. */
  #draft: KubeObject | undefined;
  #isKnown: ((fragment: string) => boolean) | undefined;

  /** @param onStored is told of each stored Secret that is learnt. */
  constructor(private readonly onStored?: (secret: KubeObject) => void) {}

  /** A new redactor that starts with the Secrets that this one knows, at no cost for their number. */
  fork(onStored?: (secret: KubeObject) => void): Redactor {
    const fork = new Redactor(onStored);
    fork.#values = new SecretValues(this.#read());
    fork.#hasInherited = this.knowsSecrets;
    return fork;
  }

  /** Takes note of an object if it is a Secret. It is read only when something is masked, so later edits count. */
  learn<T extends KubeObject | undefined>(object: T): T {
    if (!object || !isSecret(object)) return object;
    this.#unread.push(object);
    if (!Object.isFrozen(object)) this.#draft = object;
    else if (object.metadata.uid) this.onStored?.(object);
    return object;
  }

  /** Takes note of the Secrets that another redactor has learnt, apart from those that it was forked with. */
  learnFrom(other: Redactor): void {
    other.#read();
    this.#add(other.#seen);
  }

  /**
   * Takes note of a write to an object that may hold a copy of a Secret's previous value. `after` is absent for a
   * delete, and where `mutate` has failed.
   */
  learnWrite(before: KubeObject, after: KubeObject | undefined): void {
    if (!isSecret(before) && this.knowsSecrets) this.#unreadWrites.push([before, after]);
  }

  /**
   * Takes note of the object whose author will read the messages. A fragment that the author has written there is not
   * masked in a message. If it were, the mask would confirm a guess, and give a Secret away one character at a time.
   */
  learnSubject<T extends KubeObject>(subject: T): T {
    let written: string | undefined;
    const isWritten = (json: string): boolean =>
      (written ??= JSON.stringify({ ...subject, status: undefined })).includes(json);
    // The author's text may have escapes of its own, and the message may have added more.
    const isKnown = (fragment: string): boolean =>
      isWritten(fragment) ||
      [fragment, unquoted(fragment)].some((text) => isWritten(JSON.stringify(text).slice(1, -1)));
    this.#isKnown = isSecret(subject) ? undefined : isKnown;
    return this.learn(subject);
  }

  /**
   * Whether a string holds a value or a new fragment, or a new key a long value. New means not in the subject. A string
   * that is one of the `names` does not count.
   */
  isIn(root: unknown, names: ReadonlySet<string>): boolean {
    if (!this.knowsSecrets) return false;
    const texts = stringsIn(root).filter((text) => !names.has(text));
    const values = this.#read();
    const marker = values.markerFor(texts, this.#isKnown);
    // Each look into the subject reads all of it, so that comes last.
    const isLeaking = (key: string): boolean => masked(key, values.markLongValues) !== key && !this.#isKnown?.(key);
    return texts.some((text) => masked(text, marker) !== text) || keysIn(root).some(isLeaking);
  }

  get knowsSecrets(): boolean {
    return this.#hasInherited || this.#unread.length > 0 || this.#seen.size > 0;
  }

  /** Masks a message. */
  text(whole: string): string {
    if (!this.knowsSecrets) return whole;
    const text = whole.slice(0, longestText);
    const markFormerValues = this.#readWrites().markerFor([text], (fragment) => this.#names.includes(fragment));
    return masked(text, this.#read().markerFor([text], this.#isKnown), markFormerValues);
  }

  /** Masks field paths. A Secret may hold their ordinary words too, so only a long value that is used as a key goes. */
  paths(paths: readonly string[]): readonly string[] {
    if (!this.knowsSecrets || paths.length === 0) return paths;
    const { markLongValues } = this.#read();
    return paths.map((path) => masked(path, markLongValues));
  }

  /** Masks the values wherever `mutate` copied them or a part of them, such as into a container's environment. */
  json<T>(root: T): T {
    if (!this.knowsSecrets) return root;
    const values = this.#read();
    const marker = values.markerFor(stringsIn(root));
    return mapStrings(
      root,
      (text) => masked(text, marker),
      (key) => masked(key, values.markLongValues),
    );
  }

  /** An object that is safe to show. With `before`, a Secret's changed values are marked as such. */
  object(object: KubeObject, before?: KubeObject): KubeObject {
    const { apiVersion, kind, metadata, ...content } = isSecret(object) ? maskSecret(object, before) : object;
    // Names are not secret, even when a Secret happens to hold the same word.
    const { annotations: stored, labels, ...names } = metadata;
    // kubectl's record is a copy of an earlier version, so it may hold a value that no Secret has any more.
    const hidesRecord = stored?.[lastApplied] && (isSecret(object) || this.knowsSecrets);
    const annotations = hidesRecord ? { ...stored, [lastApplied]: mask } : stored;
    const safe = this.json({ maps: { labels, annotations }, content });
    return { apiVersion, kind, metadata: { ...names, ...safe.maps }, ...safe.content };
  }

  /** A patch of `target` that is safe to show. */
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

  #read(): SecretValues {
    const secrets = this.#draft ? [...this.#unread, this.#draft] : this.#unread;
    this.#unread = [];
    this.#add(secrets.flatMap(valuesOf));
    return this.#values;
  }

  #add(values: Iterable<string>): void {
    for (const value of values) {
      if (this.#seen.has(value)) continue;
      this.#seen.add(value);
      const decoded = Buffer.from(value, 'base64');
      this.#values.add(decoded);
      // A draft may hold plain text where base64 belongs, so a value counts as it is written too. For a large one that
      // is base64, that would only double the work.
      const isBase64 = decoded.length === Buffer.byteLength(value, 'base64');
      if (value.length <= longestWholeValue || !isBase64) this.#values.add(Buffer.from(value));
    }
  }

  #readWrites(): SecretValues {
    const writes = this.#unreadWrites.splice(0);
    this.#names += writes.flatMap(([before]) => namesIn(before)).join('\n') + '\n';
    const displaced = writes.flatMap(([before, after]) => displacedStrings(before, after));
    if (displaced.length === 0) return this.#formerValues;
    const replacements = this.json(displaced.map(({ replacement }) => replacement));
    for (const [index, one] of displaced.entries()) {
      const holdsSecret = replacements[index] !== one.replacement;
      if (holdsSecret) for (const line of lostLines(one)) this.#formerValues.add(Buffer.from(line));
      else if (one.replacement === undefined) this.#formerValues.addFragments(Buffer.from(one.stored));
    }
    return this.#formerValues;
  }
}

/** `data`, `stringData`, and any field that a Secret should not have, which is a value that is misspelt or misindented. */
function secretFields(secret: KubeObject): string[] {
  return Object.keys(secret).filter((field) => !publicFields.has(field));
}

/** The fields that metadata should not have, which are values that are indented too far. */
function misplacedFields({ metadata }: KubeObject): string[] {
  const isUnknown = (field: string): boolean => !Object.hasOwn(resourceFields.metadata.properties, field);
  return Object.keys(metadata ?? {}).filter((field) => isUnknown(field) && getOwn(metadata, field) !== undefined);
}

/** A label or an annotation is text, so a map among them holds values that are indented further still. */
function misplacedMaps({ metadata }: KubeObject): unknown[] {
  return [metadata?.labels, metadata?.annotations].flatMap((map) => Object.values<unknown>(map ?? {})).filter(isObject);
}

/** A mistake in a manifest can make text or a list of what should be a map, and its values are secret all the same. */
function valuesOf(secret: KubeObject): string[] {
  // YAML makes one key of `{password:value}`, `{password=value}` or `{password value}`. No valid key is like that.
  const inKey = (key: string): string[] => /[:=\s](.+)/s.exec(key)?.slice(1) ?? [];
  const leavesOf = (value: unknown): unknown[] =>
    typeof value === 'object' && value
      ? Object.entries(value).flatMap(([key, part]) => [...inKey(key), ...leavesOf(part)])
      : [value];
  return leavesOf([
    ...secretFields(secret).map((field) => secret[field] ?? {}),
    ...misplacedFields(secret).map((field) => getOwn(secret.metadata, field) ?? {}),
    ...misplacedMaps(secret),
    ...[...secretFields(secret), ...misplacedFields(secret)].flatMap(inKey),
  ]).map(String);
}

function stringsIn(root: unknown): string[] {
  const texts = new Set<string>();
  mapStrings(root, (text) => (texts.add(text), text));
  return [...texts];
}

function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value) ? [...Object.keys(value), ...Object.values(value).flatMap(keysIn)] : [];
}

function maskSecret(secret: KubeObject, before: KubeObject | undefined): KubeObject {
  const result = { ...secret, metadata: { ...secret.metadata } };
  for (const field of misplacedFields(secret)) setOwn(result.metadata, field, mask);
  const old = isObject(before?.['data']) ? before['data'] : {};
  for (const field of secretFields(secret)) {
    const data = secret[field];
    if (data !== undefined) setOwn(result, field, mask);
    if (!isObject(data)) continue;
    const shown = (key: string): string =>
      Object.hasOwn(old, key) && old[key] !== data[key] ? `${mask} (changed)` : mask;
    setOwn(result, field, Object.fromEntries(Object.keys(data).map((key) => [key, shown(key)])));
  }
  return result;
}

type Change = (text: string) => string;

function mapStrings<T>(value: T, change: Change, changeKey: Change = (key) => key): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change, changeKey)) as T;
  if (!isObject(value)) return value;
  const result: JsonObject = {};
  for (const [key, field] of Object.entries(value)) {
    if (key.startsWith(reservedPrefix) && typeof field === 'string')
      result[key] = mapOwnText(key, field, change, changeKey);
    else if (field !== undefined) setOwn(result, changeKey(key), mapStrings(field, change, changeKey));
  }
  return result as T;
}

/** The engine's own labels and annotations hold names, which are masked as keys are. Two of them also hold values. */
function mapOwnText(key: string, text: string, change: Change, changeKey: Change): string {
  // These are JSON: the merged fields list a set's entries, and a conversion keeps what only another version has.
  if (!/^(fields|only-in-)/.test(key.slice(reservedPrefix.length))) return changeKey(text);
  const valuesAndKeys = text.split(/("[^"\\]*":)/);
  return valuesAndKeys.map((part, index) => (index % 2 === 0 ? change(part) : changeKey(part))).join('');
}
