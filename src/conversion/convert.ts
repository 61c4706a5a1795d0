import type { AnyConversion } from '../dsl/conversion.js';
import { describeObject, type KindInfo } from '../kinds/kind.js';
import type { KubeObject, Live } from '../kinds/wire.js';
import { callSync } from '../patch/draft.js';
import { plainJson } from '../patch/plain-json.js';
import { withDefaults } from '../schema/defaults.js';
import { validate } from '../schema/validate.js';
import { formatFault, KubeSyncerError, messageOf } from '../support/errors.js';
import { clone, freeze, isEmpty, isObject, type JsonObject, type Path } from '../support/json.js';
import { formatLosses, lossAnnotation, lossesBetween, parseLosses, unrecorded, withLosses } from './losses.js';
import type { Loss } from './losses.js';
import { withPlaceholders } from './placeholders.js';
import { pruned } from './prune.js';

/** The versions of one kind. */
export interface Versions {
  readonly conversions: readonly AnyConversion[];
  /** The fields of `status` that the engine keeps. They are the same in every version. */
  readonly engineStatus: readonly string[];
  /** The `apiVersion` in which objects are stored. */
  readonly stored: string | undefined;
}

/** One conversion, in one direction. */
export interface ConversionStep {
  readonly conversion: AnyConversion;
  readonly direction: 'up' | 'down';
  readonly from: KindInfo;
  readonly to: KindInfo;
}

export function stepsOf(conversion: AnyConversion): [up: ConversionStep, down: ConversionStep] {
  const { older, newer } = conversion;
  return [
    { conversion, direction: 'up', from: older, to: newer },
    { conversion, direction: 'down', from: newer, to: older },
  ];
}

/** An object in another version, as a server with this operator's CRD would give it. */
export function convert(versions: Versions, object: KubeObject, apiVersion: string): KubeObject {
  const converted = convertUnpruned(versions, object, apiVersion);
  const last = versions.conversions.flatMap(stepsOf).find(({ to }) => to.apiVersion === apiVersion);
  if (!last || object.apiVersion === apiVersion) return converted;
  // The status is left whole, since the CRD adds the engine's fields to it.
  const { kind, metadata, status } = converted;
  const content = contentOf(versions, last.to, converted);
  return { apiVersion, kind, metadata, ...content, ...(status !== undefined && { status }) };
}

/**
 * Gives an object in another version of its kind, through as many conversions as that takes.
 *
 * Each step also converts its result back, to see what would be lost, and notes that in an annotation. The step in
 * the other direction removes the annotation and puts those fields back. So a client of one version can read, edit
 * and write an object without erasing what only another version holds.
 */
export function convertUnpruned(versions: Versions, object: KubeObject, apiVersion: string): KubeObject {
  try {
    const route = routeBetween(versions.conversions.flatMap(stepsOf), object.apiVersion, apiVersion);
    if (!route) throw new KubeSyncerError('the operator has no such conversion');
    const isForStorage = apiVersion === versions.stored;
    const given = withPlaceholders(route[0]?.from.schema ?? {}, object);
    const result = route.reduce((current, step) => takeStep(versions, step, current, isForStorage), given);
    const isIncomplete = route.some(
      ({ from }) => result.metadata.annotations?.[lossAnnotation(from.apiVersion)] === unrecorded,
    );
    // After a rollback the older version is the stored one, and storing this result would erase those fields.
    if (isIncomplete && isForStorage)
      throw new KubeSyncerError(`it has fields that are too large to keep in ${apiVersion}`);
    return result;
  } catch (cause) {
    const subject = describeObject(object, object.metadata);
    const message = `${subject} cannot be converted from ${object.apiVersion} to ${apiVersion}: ${messageOf(cause)}`;
    throw new KubeSyncerError(message, { cause });
  }
}

function routeBetween(steps: readonly ConversionStep[], from: string, to: string): ConversionStep[] | undefined {
  if (from === to) return [];
  for (const step of steps.filter((one) => one.from.apiVersion === from)) {
    const others = steps.filter(({ conversion }) => conversion !== step.conversion);
    const rest = routeBetween(others, step.to.apiVersion, to);
    if (rest) return [step, ...rest];
  }
  return undefined;
}

function takeStep(versions: Versions, step: ConversionStep, object: KubeObject, isForStorage: boolean): KubeObject {
  const { from, to, direction } = step;
  const [ownKey, targetKey] = [lossAnnotation(from.apiVersion), lossAnnotation(to.apiVersion)];
  const { [ownKey]: outdated, [targetKey]: noted, ...annotations } = object.metadata.annotations ?? {};
  if (noted === unrecorded && direction === 'up')
    throw new KubeSyncerError(`it has fields that are too large to keep in ${from.apiVersion}; use ${to.apiVersion}`);
  const metadata = (): KubeObject['metadata'] =>
    clone({ ...object.metadata, annotations: isEmpty(annotations) ? undefined : annotations });
  const engineFields = Object.entries(isObject(object['status']) ? object['status'] : {}).filter(([field]) =>
    versions.engineStatus.includes(field),
  );
  const whole = (kind: KindInfo, content: JsonObject): KubeObject => ({
    ...{ apiVersion: kind.apiVersion, kind: kind.kind, metadata: metadata() },
    ...content,
    ...(engineFields.length > 0 && {
      status: { ...(content['status'] as object), ...Object.fromEntries(engineFields) },
    }),
  });

  const through = (one: ConversionStep, content: JsonObject): JsonObject =>
    contentOf(versions, one.to, applyStep(one, whole(one.from, contentOf(versions, one.from, content))));

  // The installed CRD can be of a later release than this code. Its further fields are hidden and restored like any
  // other loss, so neither the source nor the result is pruned here. The server does that by the installed schema.
  const source = unprunedContentOf(versions, from, object);
  const restored = withValidLosses(to, through(step, source), parseLosses(noted), isForStorage);
  const result = unprunedContentOf(versions, to, restored);
  const back = { ...step, direction: direction === 'up' ? 'down' : 'up', from: to, to: from } as const;
  const losses = lossesBetween(source, through(back, result));
  if (losses.length > 0) {
    // If the losses do not fit, the object must still be readable. The author has chosen to give up what `up` drops,
    // but an old client must not erase new fields, so `down` leaves a note that makes the way back fail.
    const text = formatLosses(losses, metadata()) ?? (direction === 'down' ? unrecorded : undefined);
    if (text !== undefined) annotations[ownKey] = text;
  }
  return whole(to, result);
}

/** What the author's function returns, with the object's status if it returns none. */
export function applyStep({ conversion, direction }: ConversionStep, object: KubeObject): JsonObject {
  const returned: unknown = callSync(direction, () => conversion[direction](freeze(clone(object)) as Live<KubeObject>));
  if (!isObject(returned)) throw new KubeSyncerError(`${direction} must return an object, such as { spec }`);
  return plainJson({ ...returned, status: returned['status'] ?? object['status'] });
}

/** An object as the server would keep it in a version, without its metadata and the engine's status fields. */
export function contentOf(versions: Versions, kind: KindInfo, object: JsonObject): JsonObject {
  return unprunedContentOf(versions, kind, pruned(kind.schema ?? {}, object) as JsonObject);
}

function unprunedContentOf({ engineStatus }: Versions, { schema = {} }: KindInfo, object: JsonObject): JsonObject {
  const { apiVersion, kind, metadata, ...given } = object;
  const { status, ...content } = withDefaults(schema, given) as JsonObject;
  if (!isObject(status)) return content;
  const own = Object.entries(status).filter(([field]) => !engineStatus.includes(field));
  return own.length === 0 ? content : { ...content, status: Object.fromEntries(own) };
}

/**
 * The server does not validate the result of a conversion, so a forged annotation must not get past the schema. But a
 * field may also have been stored before its rule was tightened, and storing the object without it would erase it.
 */
function withValidLosses(
  { apiVersion, schema = {} }: KindInfo,
  content: JsonObject,
  losses: readonly Loss[],
  isForStorage: boolean,
): JsonObject {
  if (losses.length === 0) return content;
  const known = new Set(validate(schema, content).faults.map(formatFault));
  const newFaults = (candidate: JsonObject): Path[] =>
    validate(schema, candidate).faults.flatMap((fault) => (known.has(formatFault(fault)) ? [] : [fault.path]));
  const all = withLosses(schema, content, losses);
  const faults = newFaults(all);
  if (faults.length === 0) return all;
  if (isForStorage)
    throw new KubeSyncerError(
      `its annotation ${lossAnnotation(apiVersion)} holds fields that are not valid; correct them in ${apiVersion}`,
    );
  const broken = new Set(faults.flatMap((path) => path.map((_, at) => JSON.stringify(path.slice(0, at + 1)))));
  const harmless = withLosses(
    schema,
    content,
    losses.filter(({ path }) => !broken.has(JSON.stringify(path))),
  );
  return newFaults(harmless).length === 0 ? harmless : content;
}
