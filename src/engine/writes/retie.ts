import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { clone } from '../../support/json.js';
import { noRestraint } from '../restraint.js';
import type { Scope } from '../scope.js';
import type { Target } from '../target.js';
import { converge, type Intent, type Written } from './converge.js';
import { annotationOf } from './ownership-annotation.js';
import type { Ownership } from './ownership.js';

interface Retying extends Pick<Intent, 'beforeWrite'> {
  readonly owner: KubeObject;
  /** Gets a copy of the child. Gives `undefined` to leave it as it is. */
  readonly edit: (child: StoredObject) => KubeObject | undefined;
}

/**
 * Changes how an existing child is tied to its owner, and nothing else of it. The owner can be deleted at any time, so
 * this never waits for a rollout.
 */
export async function retie(
  scope: Scope,
  target: Target,
  child: StoredObject,
  { owner, edit, beforeWrite }: Retying,
): Promise<StoredObject | undefined> {
  const desire: Intent['desire'] = (current) =>
    current?.metadata.uid === child.metadata.uid && !current.metadata.deletionTimestamp
      ? edit(clone(current))
      : undefined;
  const { object, change } = await converge(scope.under(noRestraint), target, { from: child, desire, beforeWrite });
  if (change) scope.changed(change, owner);
  return object;
}

/** The owner can be deleted while a patch is left for later, so a new `deletion: 'keep'` does not wait with it. */
export async function keepIfWithheld(
  scope: Scope,
  target: Target,
  ownership: Ownership | undefined,
  written: Written,
): Promise<Written> {
  if (!written.withheld || !written.object || !ownership || !annotationOf(written.withheld.object)?.keep)
    return written;
  const edit = (current: StoredObject): KubeObject | undefined => {
    const annotation = annotationOf(current);
    if (annotation?.keep || annotation?.ownerUid !== ownership.annotation.ownerUid) return undefined;
    ownership.check(current);
    return ownership.apply(current);
  };
  return { ...written, object: await retie(scope, target, written.object, { owner: ownership.owner, edit }) };
}
