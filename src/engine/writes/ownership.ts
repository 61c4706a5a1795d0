import { describeObject, formatKey, groupOf } from '../../kinds/kind.js';
import type { KubeObject, OwnerReference } from '../../kinds/wire.js';
import { KubeSyncerError } from '../../support/errors.js';
import {
  bucketOf,
  identify,
  annotationOf,
  keptKindsIn,
  stamp,
  type OwnershipAnnotation,
} from './ownership-annotation.js';

/** The fields of an owner that a reference to it needs. */
export interface OwnerLike {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly uid: string };
}

/**
 * A controller reference to an owner, for the places that the engine does not reach, such as a claim template.
 *
 * @example
 * const metadata = { name: 'data', ownerReferences: [controllerReference(owner)] };
 */
export function controllerReference({ apiVersion, kind, metadata }: OwnerLike): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
}

/**
 * Whether an object has an owner reference to this very owner, and not just to one of its name.
 *
 * @example
 * const pods = (await engine.list(Pod)).filter((pod) => isOwnedBy(pod, owner));
 */
export function isOwnedBy(
  object: { readonly metadata: { readonly ownerReferences?: readonly { readonly uid: string }[] | undefined } },
  owner: Pick<OwnerLike, 'metadata'>,
): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** Whether the owner controls the object or is its only owner, so that no one else has a say in its deletion. */
export function isOwnedOnlyBy(
  { metadata: { ownerReferences = [] } }: KubeObject,
  owner: Pick<OwnerLike, 'metadata'>,
): boolean {
  const ours = ownerReferences.find(({ uid }) => uid === owner.metadata.uid);
  return ours !== undefined && (ours.controller === true || ownerReferences.length === 1);
}

export type Owner = KubeObject & OwnerLike;

interface Terms {
  readonly byReference: boolean;
  readonly sameCluster: boolean;
  readonly adopt: boolean;
  /** The owner's other served versions. */
  readonly otherVersions?: readonly { readonly name: string }[] | undefined;
}

/** How a child is tied to its owner. */
export class Ownership {
  readonly annotation: OwnershipAnnotation;
  readonly #bucket: number;

  constructor(
    readonly owner: Owner,
    annotation: Omit<OwnershipAnnotation, 'owner' | 'ownerUid'>,
    private readonly terms: Terms,
  ) {
    this.annotation = { ...annotation, owner: identify(owner, owner.metadata), ownerUid: owner.metadata.uid };
    this.#bucket = bucketOf(formatKey(owner.metadata));
  }

  /** Whether nothing but the owner's finalizer would get the child deleted. */
  get needsFinalizer(): boolean {
    return !this.terms.byReference && !this.annotation.keep;
  }

  /** The garbage collector would delete a Namespace or a CRD with the kept children in it. */
  #needsReference(child: KubeObject): boolean {
    return this.terms.byReference && !this.annotation.keep && keptKindsIn(child).length === 0;
  }

  /** Throws unless the object is this owner's or may become so. Retryable, since it may yet go away. */
  check(object: KubeObject): void {
    const objection = this.#objection(object);
    if (objection)
      throw new KubeSyncerError(`${describeObject(object, object.metadata)} ${objection}`, { retryable: true });
  }

  /** Whether the child has lost its reference, as an orphaning deletion of the owner makes it. */
  mayBeOrphan(child: KubeObject): boolean {
    return (
      this.#needsReference(child) &&
      !isOwnedBy(child, this.owner) &&
      annotationOf(child)?.ownerUid === this.annotation.ownerUid
    );
  }

  apply(child: KubeObject): KubeObject {
    stamp(child, this.annotation, this.#bucket);
    const { metadata } = child;
    const references = metadata.ownerReferences ?? [];
    const position = references.findIndex(({ uid }) => uid === this.annotation.ownerUid);
    const ours = this.#needsReference(child)
      ? [{ ...controllerReference(this.owner), apiVersion: this.#versionAmong(references), blockOwnerDeletion: true }]
      : [];
    const updated = position < 0 ? [...references, ...ours] : references.toSpliced(position, 1, ...ours);
    if (updated.length > 0) metadata.ownerReferences = updated;
    else delete metadata.ownerReferences;
    return child;
  }

  /**
   * A reference in another served version works, so a child need not be rewritten for it. But the garbage collector
   * checks all owners of a child when one goes, and takes the 404 of a version that was just removed for a deleted owner.
   */
  #versionAmong([only, ...others]: readonly OwnerReference[]): string {
    const served = this.terms.otherVersions?.map(({ name }) => `${groupOf(this.owner)}/${name}`) ?? [];
    const mayStay = others.length === 0 && only?.uid === this.annotation.ownerUid && served.includes(only.apiVersion);
    return mayStay ? only.apiVersion : this.owner.apiVersion;
  }

  #objection(object: KubeObject): string | undefined {
    const { operator, owner, ownerUid, once } = this.annotation;
    const references = object.metadata.ownerReferences ?? [];
    const controller = references.find((reference) => reference.controller);
    if (controller && controller.uid !== ownerUid) return `is controlled by ${controller.kind} ${controller.name}`;

    const annotation = annotationOf(object);
    if (annotation && annotation.operator !== operator) return `is managed by the operator ${annotation.operator}`;
    if (once && annotation?.once && annotation.owner === owner && annotation.once !== once)
      return 'was made for another value of oncePer';
    if (controller || annotation?.ownerUid === ownerUid) return undefined;
    if (annotation && annotation.owner !== owner) return `belongs to ${annotation.owner}`;
    // An earlier owner of this name left it. In another cluster, it could belong to a third cluster's owner of that name.
    if (annotation && this.terms.sameCluster) return undefined;

    const other = references.find(({ uid }) => uid !== ownerUid);
    if (other) return `is owned by ${other.kind} ${other.name}`;
    return this.terms.adopt || references.length > 0
      ? undefined
      : 'exists and was not made for this owner; adopt: true would take it over';
  }
}

/** Kubernetes collects a child at once if its owner is in another namespace, and never if only the owner has one. */
export function canReference(owner: KubeObject, childNamespace: string | undefined): boolean {
  return owner.metadata.namespace === undefined || owner.metadata.namespace === childNamespace;
}

/** Whether the object itself proves that it was made for this owner by this operator, and is no one else's now. */
export function provenAnnotation(
  object: KubeObject,
  operator: string,
  ownerUid: string,
): OwnershipAnnotation | undefined {
  const annotation = annotationOf(object);
  const takenOver = object.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid !== ownerUid);
  return annotation?.operator === operator && annotation.ownerUid === ownerUid && !takenOver ? annotation : undefined;
}
