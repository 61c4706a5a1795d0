import { fieldSchema } from '../schema/fields.js';
import type { Schema } from '../schema/schema.js';
import { getOwn, isObject } from '../support/json.js';

/** Gives the names that a list entry goes by, the main one first. None means that it has no key. */
export type EntryNames = (entry: unknown) => string[];

const text = (value: unknown): string => (typeof value === 'object' ? '' : `${(value as string | undefined) ?? ''}`);

function by(...fields: string[]): EntryNames {
  return (entry) => {
    const values = fields.map((field) => text(getOwn(entry, field)));
    return values.some((value) => value !== '') ? [values.join('/')] : [];
  };
}

const byName = by('name');
const byValue: EntryNames = (entry) => (isObject(entry) ? [] : [text(entry)]);
// A toleration without key or effect is valid: it tolerates everything.
const byKeyAndEffect: EntryNames = (entry) => [`${text(getOwn(entry, 'key'))}/${text(getOwn(entry, 'effect'))}`];

// Two ports clash on either their name or their number, so each identifies one.
const byPort: EntryNames = (entry) => {
  const number = text(getOwn(entry, 'containerPort') ?? getOwn(entry, 'port'));
  return [...byName(entry), ...(number ? [`${number}/${text(getOwn(entry, 'protocol')) || 'TCP'}`] : [])];
};

// A Service can have only one port without a name, so that one is the same port whatever its number has become.
const byServicePort: EntryNames = (entry) => {
  const isUnnamed = getOwn(entry, 'port') !== undefined && byName(entry).length === 0;
  return isUnnamed ? [...byPort(entry), ''] : byPort(entry);
};

const namedLists =
  'containers initContainers volumes env imagePullSecrets secrets webhooks schedulingGates resourceClaims';

const keyedLists = new Map<string, EntryNames>([
  ...namedLists.split(' ').map((field) => [field, byName] as const),

  ['volumeMounts', by('mountPath')],
  ['volumeDevices', by('devicePath')],
  ['tolerations', byKeyAndEffect],
  ['taints', byKeyAndEffect],
  ['hostAliases', by('ip')],
  ['topologySpreadConstraints', by('topologyKey', 'whenUnsatisfiable')],
  ['readinessGates', by('conditionType')],
  ['conditions', by('type')],
  ['ownerReferences', by('uid')],
  ['finalizers', byValue],
]);

// Their fields exclude or derive from one another, so a part of the old value must not outlive a change.
const wholeGroups = new Set(
  `strategy updateStrategy selector podSelector namespaceSelector objectSelector requests limits roleRef valueFrom
   livenessProbe readinessProbe startupProbe seccompProfile appArmorProfile defaultBackend scaleTargetRef dataSource
   dataSourceRef clientConfig`.split(/\s+/),
);

/** How the entries of a list field are told apart. `undefined` for a list that is one value. */
export function entryNamesFor(field: string, schema: Schema | undefined): EntryNames | undefined {
  switch (schema?.['x-kubernetes-list-type']) {
    case 'atomic':
      return undefined;
    case 'set':
      return byValue;
    case 'map':
      return field === 'ports' ? byPort : by(...(schema['x-kubernetes-list-map-keys'] as string[]));
    default:
      return field === 'ports' ? (schema ? byPort : byServicePort) : keyedLists.get(field);
  }
}

export function isWholeGroup(field: string, schema: Schema | undefined): boolean {
  const declared = schema?.['x-kubernetes-map-type'];
  return declared === undefined ? wholeGroups.has(field) : declared === 'atomic';
}

export function schemaAt(schema: Schema | undefined, field: string): Schema | undefined {
  return schema && fieldSchema(schema, field);
}
