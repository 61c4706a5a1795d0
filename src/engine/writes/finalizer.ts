import { shortName } from '../../kinds/names.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { reservedPrefix } from '../../patch/draft.js';
import type { Scope, Target } from '../scope.js';
import { converge } from './converge.js';

/** Tells the controllers of all operators apart, in finalizers and inventories. */
export function controllerId(operator: string, controller: string): string {
  return shortName(`${operator}.${controller}`, 63);
}

export function finalizerOf(operator: string, controller: string): string {
  return reservedPrefix + controllerId(operator, controller);
}

export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/**
 * Adds or removes one finalizer and leaves the others. Gives the object as it is afterwards, which lacks the
 * finalizer if it came too late to add one, or `undefined` if it is gone.
 */
export async function setFinalizer(
  scope: Scope,
  target: Target,
  object: StoredObject,
  { finalizer, present }: { finalizer: string; present: boolean },
): Promise<StoredObject | undefined> {
  const isSame = (current: StoredObject | undefined): current is StoredObject =>
    current?.metadata.uid === object.metadata.uid;
  const outcome = await converge(scope, target, {
    from: object,
    desire(current) {
      if (!isSame(current) || hasFinalizer(current, finalizer) === present) return undefined;
      if (present && current.metadata.deletionTimestamp) return undefined;
      const others = current.metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
      return { ...current, metadata: { ...current.metadata, finalizers: present ? [...others, finalizer] : others } };
    },
  });
  return isSame(outcome.object) ? outcome.object : undefined;
}
