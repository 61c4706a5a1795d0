import type { ControllerContext } from 'kube-syncer';
import { Shoot, ShootState } from '../../schemas/gardener-shoot.js';

/** Deletes the ShootStates that have no Shoot. */
export async function sweepShootStates(context: ControllerContext): Promise<void> {
  const { list, get, log } = context;
  // States come first: the Shoot of any state in this list was created before it is looked for.
  for (const state of await list(ShootState)) {
    const { namespace, name } = state.metadata;
    try {
      // The cache may be behind, so it can prove only that a Shoot exists.
      const shoot = (await get(Shoot, { namespace, name })) ?? (await get(Shoot, { namespace, name, fresh: true }));
      if (!shoot) await context.delete(ShootState, state, { unchanged: true });
    } catch (error) {
      // A leftover does no harm, and must not hold up maintenance.
      log.error({ namespace, name, error: String(error) }, 'A ShootState is left for the next start');
    }
  }
}
