import { fieldSchema } from '../schema/fields.js';
import type { Schema } from '../schema/schema.js';
import { getOwn, isObject } from '../support/json.js';

// What a custom kind's schema declares always decides. The rules that go by a field's name are for built-in kinds,
// which have no schema here, and for the parts of a custom kind that its schema leaves open.

/** All that the rules need to know of a field. */
export interface Field {
  readonly name: string;
  readonly schema: Schema | undefined;
}

export function rootField(schema: Schema | undefined): Field {
  return { name: '', schema };
}

/** A field of a map, or an entry of a list. */
export function fieldOf({ schema }: Field, key: string | number): Field {
  return typeof key === 'number'
    ? { name: '', schema: schema?.items }
    : { name: key, schema: schema && fieldSchema(schema, key) };
}

/** Gives the names that a list entry goes by, the main one first. None means that it has no key. */
export type EntryNames = (entry: unknown) => string[];

const text = (value: unknown): string => (typeof value === 'object' ? '' : `${(value as string | undefined) ?? ''}`);
const words = (list: string): string[] => list.split(/\s+/);

/** Names an entry by these keys. A key that is left out counts with its default, which the server will fill in. */
function by(keys: readonly string[], entrySchema?: Schema): EntryNames {
  const valueOf = (entry: unknown, key: string): string =>
    text(getOwn(entry, key) ?? entrySchema?.properties?.[key]?.default);
  const none = '/'.repeat(Math.max(0, keys.length - 1));
  return (entry) => {
    const name = keys.map((key) => valueOf(entry, key)).join('/');
    return name === none ? [] : [name];
  };
}

export const byName = by(['name']);
const byValue: EntryNames = (entry) => (isObject(entry) ? [] : [text(entry)]);
// A toleration without key or effect is valid: it tolerates everything.
const byKeyAndEffect: EntryNames = (entry) => [`${text(getOwn(entry, 'key'))}/${text(getOwn(entry, 'effect'))}`];

/** Two ports clash if they share either their name or their number, so both identify a port. */
export const byPort: EntryNames = (entry) => {
  const number = text(getOwn(entry, 'containerPort') ?? getOwn(entry, 'port'));
  return [...byName(entry), ...(number ? [`${number}/${text(getOwn(entry, 'protocol')) || 'TCP'}`] : [])];
};

// A Service can have only one port without a name, so that one is the same port whatever its number has become.
const byServicePort: EntryNames = (entry) => {
  const isUnnamed = getOwn(entry, 'port') !== undefined && byName(entry).length === 0;
  return isUnnamed ? [...byPort(entry), ''] : byPort(entry);
};

const keyedLists = new Map<string, EntryNames>([
  ...words(
    'containers initContainers volumes env imagePullSecrets secrets webhooks schedulingGates resourceClaims',
  ).map((name) => [name, byName] as const),
  ['volumeMounts', by(['mountPath'])],
  ['volumeDevices', by(['devicePath'])],
  ['tolerations', byKeyAndEffect],
  ['taints', byKeyAndEffect],
  ['hostAliases', by(['ip'])],
  ['topologySpreadConstraints', by(['topologyKey', 'whenUnsatisfiable'])],
  ['readinessGates', by(['conditionType'])],
  ['conditions', by(['type'])],
  ['ownerReferences', by(['uid'])],
  ['finalizers', byValue],
]);

/** How the entries of a list are told apart. `undefined` for a list that is one value. */
export function entryNamesFor({ name, schema }: Field): EntryNames | undefined {
  switch (schema?.['x-kubernetes-list-type']) {
    case 'atomic':
      return undefined;
    case 'set':
      return byValue;
    case 'map':
      return by(schema['x-kubernetes-list-map-keys'] as string[], schema.items);
    default:
      return name === 'ports' ? (schema ? byPort : byServicePort) : keyedLists.get(name);
  }
}

// Containers start, and webhooks are called, in the order of their list.
const orderedLists = new Set(words('containers initContainers webhooks'));

/** Whether it is certain that the order of these entries of a keyed list means nothing. */
export function isUnordered({ name, schema }: Field, entries: readonly unknown[]): boolean {
  // A variable can refer to an earlier one, and of two with one name the later wins.
  if (name === 'env') {
    const refers = entries.some((entry) => text(getOwn(entry, 'value')).includes('$('));
    return !refers && new Set(entries.flatMap(byName)).size === entries.length;
  }
  if (schema?.['x-kubernetes-list-type'] === 'set') return true;
  return name === 'ports' || (keyedLists.has(name) && !orderedLists.has(name));
}

// The fields in each of these exclude or derive from one another, so no part of the old value may outlive a change.
const atomicMaps = new Set(
  words(`strategy updateStrategy selector podSelector namespaceSelector objectSelector requests limits roleRef valueFrom
   livenessProbe readinessProbe startupProbe seccompProfile appArmorProfile defaultBackend scaleTargetRef dataSource
   dataSourceRef clientConfig`),
);

/** Whether a map is merged as one value, and not field by field. */
export function isAtomicMap({ name, schema }: Field): boolean {
  const declared = schema?.['x-kubernetes-map-type'];
  if (declared !== undefined) return declared === 'atomic';
  return !schema?.properties && !schema?.additionalProperties && atomicMaps.has(name);
}
