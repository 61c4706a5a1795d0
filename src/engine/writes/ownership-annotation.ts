import { formatKey, groupKind, type KindRef, type ObjectKey } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { reservedPrefix } from '../../patch/draft.js';
import { digest, isObject } from '../../support/json.js';

/** Labels only help to find an operator's children. The ownership annotation is what proves that they are its own. */
export const operatorLabel = `${reservedPrefix}operator`;
export const ownerLabel = `${reservedPrefix}owner-uid`;
export const bucketLabel = `${reservedPrefix}bucket`;
export const ownershipAnnotation = `${reservedPrefix}child`;
const keptKindsAnnotation = `${reservedPrefix}holds-kept`;

/** Owners hash to a fixed number of buckets, and buckets to shards, so that no label changes with the shard count. */
export const bucketCount = 256;

export function bucketOf(key: string): number {
  return parseInt(digest(key, 2), 16);
}

/** What a child's ownership annotation says about whose it is. */
export interface OwnershipAnnotation {
  readonly operator: string;
  /** Absent, like `syncer`, for an object from `createOrPatch`, which is never pruned. */
  readonly controller?: string | undefined;
  readonly syncer?: string | undefined;
  /** Such as `Cache.example.com/shop/main`. */
  readonly owner: string;
  readonly ownerUid: string;
  readonly keep?: true | undefined;
  /** For a syncer with `oncePer`, a hash of the value that the child was made for. */
  readonly once?: string | undefined;
}

export function identify(kind: KindRef, key: ObjectKey): string {
  return `${groupKind(kind)}/${formatKey(key)}`;
}

/** The owner's `namespace/name`, if it is of this kind. */
export function ownerKeyOf({ owner }: OwnershipAnnotation, kind: KindRef): string | undefined {
  const prefix = `${groupKind(kind)}/`;
  return owner.startsWith(prefix) ? owner.slice(prefix.length) : undefined;
}

/** Reads the ownership annotation. It names the object that it was put on, so on a copy of a child it does not count. */
export function annotationOf(object: KubeObject): OwnershipAnnotation | undefined {
  const stored = object.metadata.annotations?.[ownershipAnnotation];
  if (stored === undefined) return undefined;
  try {
    const annotation: unknown = JSON.parse(stored);
    if (!isObject(annotation) || annotation['object'] !== identify(object, object.metadata)) return undefined;
    const { operator, owner, ownerUid } = annotation;
    if (typeof operator !== 'string' || typeof owner !== 'string' || typeof ownerUid !== 'string') return undefined;
    const text = (field: string): string | undefined =>
      typeof annotation[field] === 'string' ? annotation[field] : undefined;
    return {
      operator,
      owner,
      ownerUid,
      controller: text('controller'),
      syncer: text('syncer'),
      keep: annotation['keep'] ? true : undefined,
      once: text('once'),
    };
  } catch {
    return undefined;
  }
}

/** Whether the object carries an ownership annotation that was put on another object. */
export function isCopy(object: KubeObject): boolean {
  return object.metadata.annotations?.[ownershipAnnotation] !== undefined && annotationOf(object) === undefined;
}

export function stamp(child: KubeObject, annotation: OwnershipAnnotation, bucket: number): void {
  const { operator, controller, syncer, owner, ownerUid, keep, once } = annotation;
  const labels = (child.metadata.labels ??= {});
  labels[operatorLabel] = operator;
  labels[ownerLabel] = ownerUid;
  labels[bucketLabel] = String(bucket);
  const object = identify(child, child.metadata);
  (child.metadata.annotations ??= {})[ownershipAnnotation] = JSON.stringify({
    operator,
    controller,
    syncer,
    owner,
    ownerUid,
    object,
    keep,
    once,
  });
}

/** For a Namespace or a CRD, the kinds of the kept children that it may hold, by `groupKind`. */
export function keptKindsIn({ metadata }: KubeObject): string[] {
  return metadata.annotations?.[keptKindsAnnotation]?.split(' ').filter(Boolean) ?? [];
}

export function setKeptKinds(container: KubeObject, kinds: readonly string[]): KubeObject {
  const annotations = (container.metadata.annotations ??= {});
  if (kinds.length > 0) annotations[keptKindsAnnotation] = kinds.join(' ');
  else delete annotations[keptKindsAnnotation];
  return container;
}
