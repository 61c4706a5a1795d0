import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { clone } from '../../support/json.js';
import { noRestraint } from '../restraint.js';
import type { Scope } from '../scope.js';
import type { Target } from '../target.js';
import { converge, type Intent } from './converge.js';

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
