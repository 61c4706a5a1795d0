import { isSecret } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { formatPath, getOwn, isObject, valueAt, type JsonObject, type Path } from '../support/json.js';
import { readDocuments, type YamlDocument } from './documents.js';
import type { Position } from './input-error.js';
import type { YamlSource } from './source.js';

/** An object that was read from a file. */
export interface InputObject {
  readonly object: KubeObject;
  /** The path as it was given, or `<stdin>`. */
  readonly file: string;
  /** Where a field is. For one that is absent, where its nearest parent is. */
  locate(this: void, path: Path): Position;
}

const requiredFields = [['apiVersion'], ['kind'], ['metadata', 'name']];

/** Every object of a source, in order, with lists flattened and empty documents left out. */
export function objectsIn(source: YamlSource): InputObject[] {
  return [...readDocuments(source)].flatMap((document) => flatten(source, document));
}

function flatten(source: YamlSource, document: YamlDocument): InputObject[] {
  const { value, offsetOf, isBare } = document;
  if (!isObject(value)) source.fail(offsetOf([]), 'expected a Kubernetes object, with apiVersion, kind and metadata');
  if (isList(value)) {
    const items: unknown = value.items ?? [];
    if (!Array.isArray(items)) source.fail(offsetOf(['items']), 'items must be a list');
    return items.flatMap((item: unknown, index) =>
      flatten(source, {
        value: withTypeOf(value, item),
        offsetOf: (path) => offsetOf(['items', index, ...path]),
        isBare: (path) => isBare(['items', index, ...path]),
      }),
    );
  }
  for (const path of requiredFields) {
    const field = valueAt(value, path) ?? '';
    if (field === '') source.fail(offsetOf(path), `${formatPath(path)} is missing`);
    if (typeof field !== 'string') source.fail(offsetOf(path), `${formatPath(path)} must be a string`);
  }
  const object = value as KubeObject;
  if (isSecret(object)) refuseBareKeys(source, document);
  return [{ object, file: source.file, locate: (path) => source.position(offsetOf(path)) }];
}

// YAML makes a key of the `def` in `{password: abc,def}`. Keys are shown and stored in annotations, so no mask would do.
function refuseBareKeys(source: YamlSource, { value, offsetOf, isBare }: YamlDocument): void {
  const paths = ['data', 'stringData'].flatMap((field) => {
    const map = getOwn(value, field);
    return isObject(map) ? Object.keys(map).map((key) => [field, key]) : [];
  });
  const bare = paths.find(isBare);
  if (bare) source.fail(offsetOf(bare), `a Secret's key has no ": " after it: quote a value that contains a comma`);
}

// A custom kind may end in "List" or have items, but only its objects have a name.
function isList(value: JsonObject): boolean {
  if (value.kind === 'List') return true;
  const named = valueAt(value, ['metadata', 'name']) !== undefined;
  return typeof value.kind === 'string' && value.kind.endsWith('List') && 'items' in value && !named;
}

// The server leaves apiVersion and kind off the items of a typed list, such as a PodList.
function withTypeOf(list: JsonObject, item: unknown): unknown {
  if (!isObject(item) || item.kind || item.apiVersion) return item;
  return Object.assign(item, { apiVersion: list.apiVersion, kind: String(list.kind).replace(/List$/, '') });
}
