import type { KindInfo, KindRef } from './kind.js';
import type { KubeObject, Live } from './wire.js';

/**
 * Whether a stored object has this kind and version. If so, it gets the kind's type. Use it for the objects of
 * `applies`, which are of mixed kinds.
 *
 * @example
 * declare const objects: Live<KubeObject>[];
 * const deployments = objects.filter((object) => isKind(object, Deployment));
 * console.log(deployments.map(({ status }) => status?.availableReplicas));
 */
export function isKind<T>(object: Live<KubeObject>, kind: KindInfo<T>): object is Live<KubeObject> & Live<T>;
/**
 * The same for an object that is not stored yet, which you may then edit.
 *
 * @example
 * declare const manifests: string;
 * for (const object of parseManifests(manifests)) {
 *   if (isKind(object, Deployment) && object.spec) object.spec.replicas = 3;
 * }
 */
export function isKind<T>(object: KubeObject, kind: KindInfo<T>): object is KubeObject & T;
export function isKind({ apiVersion, kind }: KindRef, expected: KindRef): boolean {
  return kind === expected.kind && apiVersion === expected.apiVersion;
}
