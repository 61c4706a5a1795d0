import type { Step } from '../../dsl/syncer.js';
import { canonical, digest } from '../../support/json.js';
import { withFields } from '../../support/logger.js';
import { reasonFor } from '../scope.js';
import { hasFinalizer } from '../writes/finalizer.js';
import type { VerbRunner } from './evaluate.js';
import type { Pass } from './pass.js';

export const defaultPollMs = 10_000;

export const external: VerbRunner = async (pass, step, context) => {
  const { scope } = pass;
  const { sync, cleanup, preview } = step.declaration;
  const subject = 'the external resource';
  if (scope.isPreview)
    return preview ? { output: preview(context), subject } : { waiting: 'external effects are not run here' };

  if (cleanup) await pass.holdOwner();
  pass.enter(step.key, 'external');
  const log = withFields(scope.log, { syncer: step.key });
  const changed = (message: string): void => {
    log.info({}, message);
    scope.event(pass.owner, { reason: reasonFor(step.key, 'Synced'), message });
    pass.externalChanges.add(step.key);
  };
  return { output: await sync?.({ ...context, signal: scope.signal, log, changed }), subject };
};

/**
 * Tracks, in memory alone, the items that an external step was last cleaned down to. After a restart `cleanup` runs
 * once more, which is the price of storing nothing that a tenant could edit or a crash could lose.
 */
export class Leftovers {
  readonly #key: string;
  readonly #wanted: string;

  /** `items` is absent for a step without `each`, and empty for one whose `when` is false. */
  constructor(
    private readonly pass: Pass,
    private readonly step: Step,
    private readonly items: readonly unknown[] | undefined,
  ) {
    this.#key = `cleaned ${pass.owner.metadata.uid} ${pass.id} ${step.key}`;
    this.#wanted = items ? digest(canonical(items), 16) : 'everything';
    if (pass.scope.memory.get(this.#key) !== this.#wanted) pass.scope.memory.delete(this.#key);
  }

  async clean(): Promise<void> {
    const { pass, step, items } = this;
    if (!items || pass.scope.memory.has(this.#key) || !hasFinalizer(pass.stored, pass.finalizer)) return;
    await pass.confirmOwner();
    await cleanUp(pass, step, items);
    pass.scope.memory.set(this.#key, this.#wanted);
  }
}

export async function cleanUp(pass: Pass, { key, declaration }: Step, keep: readonly unknown[]): Promise<void> {
  const { scope, owner } = pass;
  if (scope.isPreview) return;
  pass.enter(key, 'external');
  await declaration.cleanup?.({ owner, keep, signal: scope.signal, log: withFields(scope.log, { syncer: key }) });
}
