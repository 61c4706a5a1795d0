import type { SyncController } from '../dsl/controller.js';
import type { Operator } from '../dsl/operator.js';
import { OfflineClusters } from '../engine/offline.js';
import { identify } from '../engine/writes/ownership-annotation.js';
import { describeObject, isSecret } from '../kinds/kind.js';
import { nameFault } from '../kinds/names.js';
import type { KubeObject } from '../kinds/wire.js';
import { Redactor } from '../patch/redactor.js';
import type { Schema } from '../schema/schema.js';
import { validate } from '../schema/validate.js';
import { systemClock } from '../support/clock.js';
import { formatFault, messageOf, type Fault } from '../support/errors.js';
import { clone, equal, isObject, type Path } from '../support/json.js';
import { inStoredVersion } from '../webhooks/versions.js';
import { InvalidError } from './failure.js';
import { OperatorKinds } from './operator-kinds.js';
import { readInputs, type InputObject } from '../yaml/index.js';

const metadataOnly: Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

// A password that YAML took for a number must not be encoded as that number.
const textMap: Schema = { type: 'object', additionalProperties: { type: 'string' } };
const secretSchema: Schema = {
  type: 'object',
  properties: { data: textMap, stringData: textMap, type: { type: 'string' }, immutable: { type: 'boolean' } },
};

/** Reads `-f` and checks all of it, so that a command acts on every object or on none. */
export async function readResources(operator: Operator, sources: readonly string[]): Promise<InputObject[]> {
  const inputs = await readInputs(sources);
  if (inputs.length === 0) throw new InvalidError([`there is no object in ${sources.join(', ')}`]);
  const kinds = new OperatorKinds(operator);
  const problems: string[] = [];
  for (const input of inputs) {
    const faults = await faultsOf(operator, kinds, input.object);
    faults.sort((a, b) => input.locate(a.path).line - input.locate(b.path).line);
    problems.push(...faults.map((fault) => describeFault(input, fault)));
  }
  if (problems.length > 0) throw new InvalidError([...new Set(problems)]);
  return inputs;
}

export function placeOf({ file, locate }: InputObject, path: Path = []): string {
  const { line, column } = locate(path);
  return `${file}:${line}:${column}`;
}

export function describeFault(input: InputObject, fault: Fault): string {
  const { object } = input;
  // A slip in a Secret's YAML can put a value into a key, and so into the path.
  const secrets = new Redactor();
  secrets.learn(object);
  const path = fault.path.map((key) => (typeof key === 'string' && /[^\w.-]/.test(key) ? secrets.text(key) : key));
  return `${placeOf(input, fault.path)}: ${describeObject(object, object.metadata)}: ${formatFault({ ...fault, path })}`;
}

async function faultsOf(operator: Operator, kinds: OperatorKinds, { status, ...object }: KubeObject): Promise<Fault[]> {
  const kind = kinds.find(object);
  const misspelling = kind ? undefined : kinds.misspellingIn(object);
  if (misspelling) return [misspelling];
  const schema = kind?.schema ?? (isSecret(object) ? secretSchema : metadataOnly);
  const { faults } = validate(schema, object, { unknownFields: 'reject', scale: kind?.scale });
  const badName = nameFault(kind ?? object, object.metadata.name);
  if (badName) faults.push({ path: ['metadata', 'name'], message: badName });
  if (faults.length > 0) return faults;
  let owner: KubeObject;
  try {
    owner = inStoredVersion(operator, object);
  } catch (error) {
    return [{ path: [], message: messageOf(error) }];
  }
  // The paths of these faults are those of the controller's version, which the file may not have.
  const suffix = owner.apiVersion === object.apiVersion ? '' : ` (in ${owner.apiVersion})`;
  for (const controller of kinds.controllersOf(object)) {
    const found = await hookFaults(operator, controller, owner);
    faults.push(...found.map(({ path, message }) => ({ path, message: message + suffix })));
  }
  return faults;
}

/** A pass without syncers runs `migrate`, `defaults` and `validate` just as the operator will. */
async function hookFaults(
  operator: Operator,
  controller: SyncController,
  owner: KubeObject,
): Promise<readonly Fault[]> {
  if (!(controller.migrate ?? controller.defaults ?? controller.validate)) return [];
  const hooksOnly = { ...controller, steps: [], status: undefined, paused: undefined, finalize: undefined };
  const { error } = await new OfflineClusters(operator, systemClock).pass(hooksOnly, clone(owner));
  if (!error) return [];
  return error.faults.length > 0 ? error.faults : [{ path: [], message: error.message }];
}

interface Placement {
  /** The namespaces that `-n` names. */
  readonly chosen: readonly string[] | undefined;
  readonly fallback: (object: KubeObject) => string;
  readonly isNamespaced: (object: KubeObject) => boolean;
}

/** Gives each object its namespace as kubectl would, and refuses two different objects of one name. */
export function placeResources(inputs: readonly InputObject[], placement: Placement): InputObject[] {
  const { chosen, fallback, isNamespaced } = placement;
  const placed = new Map<string, InputObject>();
  const problems: string[] = [];
  for (const input of inputs) {
    const reject = (field: string, message: string): number =>
      problems.push(describeFault(input, { path: ['metadata', field], message }));
    const { namespace: named, ...metadata } = input.object.metadata;
    const namespace = isNamespaced(input.object) ? named || (chosen?.[0] ?? fallback(input.object)) : undefined;
    if (namespace && chosen && !chosen.includes(namespace)) reject('namespace', `differs from -n ${chosen.join(',')}`);
    if (namespace && !named && chosen && chosen.length > 1) reject('namespace', 'is required, as -n names several');

    const object = withEncodedData(clone({ ...input.object, metadata: { ...metadata, namespace } }));
    const id = identify(object, object.metadata);
    const twin = placed.get(id);
    if (!twin) placed.set(id, { ...input, object });
    else if (!equal(twin.object, object)) reject('name', `is taken by a different object at ${placeOf(twin)}`);
  }
  if (problems.length > 0) throw new InvalidError(problems);
  return [...placed.values()];
}

/** A Secret as the server would store it. */
function withEncodedData(object: KubeObject): KubeObject {
  const { stringData, ...secret } = object;
  if (!isSecret(object) || !isObject(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(typeof text === 'string' ? text : '').toString('base64'),
  ]);
  return { ...secret, data: { ...(isObject(secret['data']) ? secret['data'] : {}), ...Object.fromEntries(encoded) } };
}
