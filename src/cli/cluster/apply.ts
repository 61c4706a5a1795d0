import type { Store } from '../../engine/stores/store.js';
import { isSecret, type Resource } from '../../kinds/kind.js';
import { lastApplied } from '../../kinds/secrets.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { diff } from '../../patch/diff.js';
import { isApiError, type ApiError } from '../../support/errors.js';
import { canonical, clone, equal, getOwn, isObject, setOwn, type JsonObject } from '../../support/json.js';
import { withoutBookkeeping } from '../../engine/plan.js';
import { reservedPrefix } from '../../patch/draft.js';

const mostAttempts = 5;

/** What applying an object did, or in a dry run would do. */
export interface Applied {
  readonly operation: 'created' | 'updated' | 'unchanged';
  readonly before: StoredObject | undefined;
  readonly after: StoredObject;
}

/** Why the server would not take an object. The error is not masked yet, and may quote the live object. */
export interface Refusal {
  readonly error: ApiError;
  readonly before: StoredObject | undefined;
}

export type ApplyResult = { applied: Applied; refused?: undefined } | { applied?: undefined; refused: Refusal };

/**
 * Applies an object as `kubectl apply` does, sharing its record of what was applied last: a field that has left the
 * file is removed, and other writers' fields stay. Unlike kubectl, it always replaces a list whole.
 */
export async function apply(store: Store, resource: Resource, given: KubeObject): Promise<ApplyResult> {
  const wanted = withRecord(authored(given));
  for (let attempt = 1; ; attempt++) {
    let before: StoredObject | undefined;
    try {
      before = await store.get(resource, wanted.metadata, 'server');
      if (!before) return { applied: { operation: 'created', before, after: await store.create(resource, wanted) } };
      const desired = appliedOver(before, wanted);
      const operations = diff(before, desired);
      const patch = { current: before, desired, operations, strict: true };
      const after = operations.length === 0 ? before : await store.patch(resource, patch);
      const operation = equal(withoutRecords(before), withoutRecords(after)) ? 'unchanged' : 'updated';
      return { applied: { operation, before, after } };
    } catch (error) {
      if (!isApiError(error, 400, 403, 404, 409, 413, 422)) throw error;
      if (error.code !== 409 || attempt === mostAttempts) return { refused: { error, before } };
    }
  }
}

/** An object without the bookkeeping that the server, kubectl and the engine add to it. */
export function withoutRecords(object: KubeObject): KubeObject {
  const { metadata, ...content } = withoutBookkeeping(object);
  const shown = (entries: Record<string, string> | undefined): Record<string, string> | undefined => {
    const kept = Object.entries(entries ?? {}).filter(
      ([key]) => key !== lastApplied && !key.startsWith(reservedPrefix),
    );
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  const { apiVersion, kind, ...fields } = content;
  const { name, namespace, labels, annotations, ...rest } = metadata;
  const trimmed = { name, namespace, labels: shown(labels), annotations: shown(annotations), ...rest };
  return clone({ apiVersion, kind, metadata: trimmed, ...fields });
}

/**
 * Drops the live state that the output of `kubectl get` holds, such as finalizers. Applying an old copy would put that
 * state back, and recording it as applied would make a later apply remove it.
 */
function authored(given: KubeObject): KubeObject {
  const object = withoutRecords(given);
  const { deletionTimestamp, deletionGracePeriodSeconds, selfLink, ...metadata } = object.metadata;
  const { finalizers, ownerReferences, ...declared } = metadata;
  return { ...object, metadata: given.metadata.uid === undefined ? metadata : declared };
}

function withRecord(object: KubeObject): KubeObject {
  const annotations = object.metadata.annotations ?? {};
  const record: JsonObject = { ...object, metadata: { ...object.metadata, annotations } };
  // A Secret's values must not be copied into an annotation. Its keys are enough to tell later what was removed.
  if (isSecret(object) && isObject(object['data']))
    record['data'] = Object.fromEntries(Object.keys(object['data']).map((key) => [key, '']));
  const recorded = { ...annotations, [lastApplied]: `${canonical(record)}\n` };
  return { ...object, metadata: { ...object.metadata, annotations: recorded } };
}

function recordOf({ metadata }: StoredObject): KubeObject | undefined {
  try {
    const record = JSON.parse(metadata.annotations?.[lastApplied] ?? '') as KubeObject;
    return { ...authored(record), ...(record['stringData'] ? { data: keysOf(record) } : {}) };
  } catch {
    return undefined;
  }
}

/** kubectl records a Secret's `stringData` as it was written, and the server moved it to `data`. */
function keysOf({ data, stringData }: KubeObject): JsonObject {
  return { ...(isObject(data) ? data : {}), ...(isObject(stringData) ? stringData : {}) };
}

function appliedOver(live: StoredObject, wanted: KubeObject): KubeObject {
  const last = recordOf(live);
  // Other writers add labels and finalizers too, so remove only those that an earlier apply added.
  const labels = last?.metadata.labels && (wanted.metadata.labels ?? {});
  const dropped = (last?.metadata.finalizers ?? []).filter((name) => !wanted.metadata.finalizers?.includes(name));
  const held = (live.metadata.finalizers ?? []).filter((name) => !dropped.includes(name));
  const finalizers = [...new Set([...held, ...(wanted.metadata.finalizers ?? [])])];
  const metadata = { labels, ...wanted.metadata, finalizers: finalizers.length > 0 ? finalizers : null };
  return merged(live, last, clone({ ...wanted, metadata })) as KubeObject;
}

function merged(live: unknown, last: unknown, wanted: unknown): unknown {
  if (!isObject(wanted)) return wanted;
  const result = isObject(live) ? { ...live } : {};
  for (const key of Object.keys(isObject(last) ? last : {})) if (!Object.hasOwn(wanted, key)) delete result[key];
  for (const [key, value] of Object.entries(wanted)) {
    if (value === null) delete result[key];
    else setOwn(result, key, merged(getOwn(live, key), getOwn(last, key), value));
  }
  return result;
}
