import type { KindRef, ObjectKey, Resource } from '../kinds/kind.js';
import { ValidationError } from '../support/errors.js';

// With the u flag, the surrogate range matches only a half that stands alone, which no URL can carry.
const loneSurrogate = /[\ud800-\udfff]/u;

function refuse({ kind }: KindRef, field: string, message: string): never {
  throw new ValidationError(`A request for a ${kind}`, [{ path: [field], message }]);
}

/** Encodes one step of a path. A value from a tenant must never be able to name another path. */
function segment(kind: KindRef, field: string, value: string | undefined): string {
  if (typeof value !== 'string' || value === '') refuse(kind, field, 'must be a string that is not empty');
  if (value === '.' || value === '..' || /[/%]/.test(value) || loneSurrogate.test(value)) {
    refuse(
      kind,
      field,
      `${JSON.stringify(value.slice(0, 253))} must be text other than "." and "..", without "/" or "%"`,
    );
  }
  return encodeURIComponent(value);
}

export function groupVersionPath(kind: KindRef): string {
  const slash = kind.apiVersion.indexOf('/');
  const version = segment(kind, 'apiVersion', kind.apiVersion.slice(slash + 1));
  return slash < 0
    ? `/api/${version}`
    : `/apis/${segment(kind, 'apiVersion', kind.apiVersion.slice(0, slash))}/${version}`;
}

/** The collection that one object is in. */
export function collectionPath(resource: Resource, namespace: string | undefined): string {
  const scope = resource.namespaced ? `/namespaces/${segment(resource, 'namespace', namespace)}` : '';
  return `${groupVersionPath(resource)}${scope}/${segment(resource, 'plural', resource.plural)}`;
}

/** A collection to list or watch, which spans all namespaces unless one is given. */
export function listPath(resource: Resource, namespace: string | undefined): string {
  if (namespace !== undefined) return collectionPath(resource, namespace);
  return `${groupVersionPath(resource)}/${segment(resource, 'plural', resource.plural)}`;
}

export function objectPath(resource: Resource, { namespace, name }: ObjectKey, subresource?: string): string {
  const path = `${collectionPath(resource, namespace)}/${segment(resource, 'name', name)}`;
  return subresource === undefined ? path : `${path}/${segment(resource, 'subresource', subresource)}`;
}

/** A query string of the parameters that are set. */
export function queryString(parameters: Record<string, string | undefined>): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  return `?${query.toString()}`;
}
