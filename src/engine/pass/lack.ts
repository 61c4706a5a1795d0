import { askAgainAfterMs } from '../scope.js';
import { placedId, type Target } from '../target.js';
import { verbOf } from '../verbs/index.js';
import type { StepContext, StepRun } from '../verbs/verb.js';
import { identify, operatorLabel } from '../writes/ownership-annotation.js';

/** What an item that is left out, because its kind is denied or not served, means for the step's dependents. */
export interface Lack {
  /** Whether they lack an input. */
  readonly isMissed?: boolean;
  /** The bundle's object that they lack, by `identify`. */
  readonly missed?: string | undefined;
}

/** A bundle goes on without its optional kinds. Its dependents miss only an object that it has made before. */
export async function lackOf(run: StepRun, context: StepContext): Promise<Lack> {
  const verb = verbOf(run.step.declaration);
  const child = verb.batches && verb.children?.targetOf(run, context);
  if (!child) return { isMissed: true };
  const [id, { entries }] = [identify(child.kind, child.key), run.inventory];
  const isMissed =
    entries.length > 0 ? entries.some((entry) => identify(entry, entry) === id) : await isInOtherVersion(run, child);
  return { isMissed, missed: isMissed ? id : undefined };
}

/** An owner without an inventory has to ask the server. A settled one must cost no request, so the answer is remembered. */
async function isInOtherVersion({ scope, owner }: StepRun, child: Target): Promise<boolean> {
  const key = `other version ${owner.metadata.uid} ${placedId(child)}`;
  if (!scope.memory.has(key)) {
    const query = { namespace: child.key.namespace, selector: { [operatorLabel]: scope.operator } };
    const objects = await child.store.listAnyVersion(child.kind, query).catch(() => undefined);
    if (!objects) return true;
    const exists = objects.some(({ metadata }) => metadata.name === child.key.name);
    scope.memory.set(key, exists ? 'yes' : 'no', { ttl: askAgainAfterMs });
  }
  return scope.memory.get(key) !== 'no';
}
