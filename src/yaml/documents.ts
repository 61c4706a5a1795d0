import type { Alias, ParsedNode, Scalar, YAMLMap } from 'yaml';
import libraries from '../libraries.cjs';
import { clone, formatPath, getOwn, isObject, setOwn, type JsonObject, type Path } from '../support/json.js';
import { losesDigits, losesDigitsMessage } from '../support/parse-json.js';
import { inputLimits, tooDeep, tooLarge, tooManyValues } from './limits.js';
import { floatKey, resolvePlain } from './scalars.js';
import type { YamlSource } from './source.js';
import { parseDocuments } from './syntax.js';

/** One document of a source, as JSON. */
export interface YamlDocument {
  readonly value: unknown;
  /** Where a field is in the source. For one that is absent, where its nearest parent is. */
  offsetOf(this: void, path: Path): number;
  /** Whether a field is written as a key with no colon after it, as `b` is in `{a: 1, b}`. */
  isBare(this: void, path: Path): boolean;
}

interface Size {
  readonly values: number;
  readonly characters: number;
  readonly depth: number;
}

interface Anchor {
  readonly node: Exclude<ParsedNode, Alias>;
  /** Absent until the end of a map or a list. */
  content?: { readonly value: object; readonly size: Size };
}

const noAnchor = 'no anchor comes before this alias: quote a value that starts with "*"';

const tagPrefix = 'tag:yaml.org,2002:';
const typesByTag = new Map([
  [`${tagPrefix}int`, ['bigint']],
  [`${tagPrefix}float`, ['bigint', 'number']],
  [`${tagPrefix}bool`, ['boolean']],
  [`${tagPrefix}null`, ['object']],
]);

/** Reads a source's documents as kubectl does, one at a time, and leaves out the empty ones. */
export function* readDocuments(source: YamlSource): Generator<YamlDocument> {
  const reader = new ValueReader(source);
  for (const { contents } of parseDocuments(source)) {
    const value = reader.read(contents);
    const offsetOf = (path: Path): number => reader.offsetOf(value, path) ?? contents?.range[0] ?? 0;
    if (value !== null) yield { value, offsetOf, isBare: (path) => reader.bareKeys.has(offsetOf(path)) };
  }
}

/** Turns syntax trees into JSON within the limits, and remembers where each field was. */
class ValueReader {
  /** The offsets of the keys that have no colon after them. */
  readonly bareKeys = new Set<number>();
  readonly #offsets = new WeakMap<object, Map<string, number> | undefined>();
  readonly #anchors = new Map<string, Anchor>();
  /** The keys that lead to the node being read. */
  readonly #path: (string | number)[] = [];
  /** The size of all that has been read. Its depth is the deepest level within the current map or list. */
  readonly #total = { values: 0, characters: 0, depth: 0 };

  constructor(private readonly source: YamlSource) {}

  read(root: ParsedNode | null): unknown {
    this.#anchors.clear();
    return this.#value(root);
  }

  /** Where the last key of the path that exists is, or nothing if the first does not. */
  offsetOf(root: unknown, [key, ...rest]: Path): number | undefined {
    if (key === undefined || typeof root !== 'object' || root === null) return undefined;
    return this.offsetOf(getOwn(root, key), rest) ?? this.#offsets.get(root)?.get(String(key));
  }

  #value(written: ParsedNode | null): unknown {
    if (written === null) return null;
    const anchor = this.#anchorOf(written);
    const { node } = anchor;
    if (libraries.yaml().isScalar(node)) return this.#jsonScalar(this.#counted(node, written));
    if (libraries.yaml().isAlias(written)) return this.#copy(anchor, written);

    const [total, level] = [this.#total, this.#path.length];
    const before = { ...total };
    total.depth = 0;
    this.#count(node, { values: 1, characters: 0, depth: 1 });
    const value = libraries.yaml().isMap(node) ? this.#map(node) : this.#list(node.items);
    const [values, characters] = [total.values - before.values, total.characters - before.characters];
    anchor.content = { value, size: { values, characters, depth: total.depth - level } };
    total.depth = Math.max(total.depth, before.depth);
    return value;
  }

  /** The anchor that an alias names. Any other node is its own anchor, whether or not it has a name. */
  #anchorOf(node: ParsedNode): Anchor {
    if (libraries.yaml().isAlias(node)) return this.#anchors.get(node.source) ?? this.#fail(node, noAnchor);
    const anchor = { node };
    if (node.anchor) this.#anchors.set(node.anchor, anchor);
    return anchor;
  }

  /** Each alias gets a copy of its own. The limits are checked before the copy is made. */
  #copy({ content }: Anchor, alias: Alias.Parsed): unknown {
    if (!content) this.#fail(alias, 'an anchor contains an alias of itself');
    this.#count(alias, content.size);
    const copy = clone(content.value);
    this.#offsets.set(copy, this.#offsets.get(content.value));
    return copy;
  }

  #counted(node: Scalar.Parsed, written: ParsedNode): Scalar.Parsed {
    this.#count(written, { values: 1, characters: node.source.length, depth: 0 });
    return node;
  }

  #count(node: ParsedNode, size: Size): void {
    const total = this.#total;
    const cause = libraries.yaml().isAlias(node) ? 'with this alias expanded, ' : '';
    if ((total.values += size.values) > inputLimits.values) this.#fail(node, cause + tooManyValues);
    if ((total.characters += size.characters) > inputLimits.bytes) this.#fail(node, cause + tooLarge);
    total.depth = Math.max(total.depth, this.#path.length + size.depth);
    if (total.depth > inputLimits.depth) this.#fail(node, cause + tooDeep);
  }

  #field(key: string | number, node: ParsedNode | null): unknown {
    this.#path.push(key);
    const value = this.#value(node);
    this.#path.pop();
    return value;
  }

  #list(items: ParsedNode[]): unknown[] {
    const list = items.map((item, index) => this.#field(index, item));
    this.#offsets.set(list, new Map(items.map((item, index) => [String(index), item.range[0]])));
    return list;
  }

  // Entries apply in order, so a merge key overrides the keys before it, and a repeated key wins.
  #map(node: YAMLMap.Parsed): JsonObject {
    const map: JsonObject = {};
    const offsets = new Map<string, number>();
    this.#offsets.set(map, offsets);
    for (const { key, value } of node.items) {
      const name = this.#key(key);
      const field = this.#field(name, value);
      if (value === null) this.bareKeys.add(key.range[0]);
      if (!isMergeKey(key)) {
        setOwn(map, name, field);
        offsets.set(name, key.range[0]);
        continue;
      }
      for (const merged of libraries.yaml().isSeq(value) ? (field as unknown[]).toReversed() : [field]) {
        if (!isObject(merged)) this.#fail(key, 'the merge key << needs a map or a list of maps');
        for (const [mergedName, offset] of this.#offsets.get(merged) ?? []) {
          setOwn(map, mergedName, getOwn(merged, mergedName));
          offsets.set(mergedName, offset);
        }
      }
    }
    return map;
  }

  #key(written: ParsedNode): string {
    const { node } = this.#anchorOf(written);
    if (!libraries.yaml().isScalar(node))
      this.#fail(node, 'a key cannot be a map or a list: is this an unfilled {{ template }}?');
    const key = this.#scalar(this.#counted(node, written));
    if (key === null) this.#fail(node, 'a key cannot be null or empty: put it in quotes');
    return typeof key === 'number' ? floatKey(key) : String(key);
  }

  #jsonScalar(node: Scalar.Parsed): unknown {
    const value = this.#scalar(node);
    if (typeof value === 'number' && !Number.isFinite(value)) this.#fail(node, 'JSON has no infinity and no NaN');
    if (typeof value !== 'bigint') return value;
    if (losesDigits(String(value)) && !isSchemaBound(this.#path)) {
      this.#fail(node, `${formatPath(this.#path)} ${losesDigitsMessage}`);
    }
    return Number(value);
  }

  #scalar(node: Scalar.Parsed): ReturnType<typeof resolvePlain> {
    const { source: text, tag } = node;
    if (tag === undefined) return node.type === 'PLAIN' ? resolvePlain(text) : text;
    if (tag === `${tagPrefix}binary`) {
      const bytes = Buffer.from(text, 'base64');
      if (bytes.toString('base64') !== text.replaceAll('\n', '')) this.#fail(node, 'a !!binary value is not base64');
      return bytes.toString();
    }
    const types = typesByTag.get(tag);
    if (!types) return text;
    const value = resolvePlain(text);
    if (!types.includes(typeof value)) this.#fail(node, `the value is not a !!${tag.slice(tagPrefix.length)}`);
    return value;
  }

  #fail(node: ParsedNode, problem: string): never {
    this.source.fail(node.range[0], problem);
  }
}

// Generated CRDs bound an int64 with these fields, and the server reads them as floats too.
function isSchemaBound(path: Path): boolean {
  return path.includes('openAPIV3Schema') && (path.at(-1) === 'minimum' || path.at(-1) === 'maximum');
}

function isMergeKey(key: ParsedNode): boolean {
  if (!libraries.yaml().isScalar(key) || key.source !== '<<') return false;
  return key.tag === undefined ? key.type === 'PLAIN' : key.tag === `${tagPrefix}merge`;
}
