import type { StoredObject } from '../kinds/wire.js';
import type { InformerEvent } from './informer.js';

/**
 * Names one step in an object's history. Both versions count: after a relist, one event can stand for our write and
 * for someone else's before it.
 */
export function transition(before: StoredObject | undefined, after: StoredObject): string {
  return `${after.metadata.uid} ${before?.metadata.resourceVersion ?? ''} ${after.metadata.resourceVersion}`;
}

export function deletion({ metadata }: StoredObject): string {
  return `${metadata.uid} deleted`;
}

export function transitionOf({ type, object, previous }: InformerEvent): string {
  return type === 'deleted' ? deletion(object) : transition(previous, object);
}
