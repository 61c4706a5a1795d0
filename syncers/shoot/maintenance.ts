import { isDeepStrictEqual } from 'node:util';
import { defineController, timestamp, type ControllerContext } from 'kube-syncer';
import { CloudProfile } from '../../schemas/gardener-cloud-profile.js';
import { Shoot, ShootState } from '../../schemas/gardener-shoot.js';
import { maintainedAt, operation, tasks } from './annotations.js';
import { sweepShootStates } from './sweep.js';
import { contains, instantInNext, latestWindow } from './time-window.js';
import { parseTime } from './time.js';
import { updateVersions } from './versions.js';

/** Updates a Shoot's versions and asks for its reconciliation: once in each daily window, and on request. */
export const maintenance = defineController(Shoot, {
  name: 'shoot-maintenance',
  workers: 5,
  uses: { reads: [CloudProfile, ShootState], patches: [Shoot], deletes: [ShootState] },
  // Only a pass that ends well schedules the next window.
  retry: { always: true },
  onStart: sweepShootStates,
  changed: (previous, current) =>
    isRequested(current) ||
    !isDeepStrictEqual(previous.spec.maintenance?.timeWindow, current.spec.maintenance?.timeWindow),
  async reconcile(context) {
    const { object: shoot, event } = context;
    if (!shoot || shoot.metadata.deletionTimestamp) return;
    const now = context.now();
    try {
      if (isDue(shoot, now)) await maintain(context, shoot, now);
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      event(shoot, { type: 'Warning', reason: 'MaintenanceError', message });
      throw error;
    }
    return { againAfterMs: instantInNext(latestWindow(shoot.spec.maintenance?.timeWindow, now)) - now };
  },
});

function isRequested(shoot: Shoot): boolean {
  return shoot.metadata.annotations?.[operation] === 'maintain';
}

function isDue(shoot: Shoot, now: number): boolean {
  const window = latestWindow(shoot.spec.maintenance?.timeWindow, now);
  const isDone = contains(window, parseTime(shoot.metadata.annotations?.[maintainedAt]));
  return !shoot.metadata.deletionTimestamp && (isRequested(shoot) || (contains(window, now) && !isDone));
}

async function maintain({ get, patch, event }: ControllerContext, shoot: Shoot, now: number): Promise<void> {
  const profile = await get(CloudProfile, { name: shoot.spec.cloudProfileName });
  if (!profile) throw new Error(`the CloudProfile ${shoot.spec.cloudProfileName} does not exist`);

  let problems: string[] = [];
  const result = await patch(Shoot, shoot, (draft, { current }) => {
    if (!isDue(current, now)) return;
    if (!isDeepStrictEqual(current.spec.maintenance?.autoUpdate, shoot.spec.maintenance?.autoUpdate))
      throw new Error('spec.maintenance.autoUpdate changed during the maintenance');
    problems = updateVersions(draft, profile, now);
    const { annotations } = draft.metadata;
    const pending = annotations[tasks]?.split(',').filter(Boolean);
    annotations[tasks] = [...new Set(pending).add('deployInfrastructure')].join(',');
    annotations[operation] = 'reconcile';
    annotations[maintainedAt] = timestamp(now);
  });
  if (result?.operation !== 'updated') return;
  for (const message of problems) event(shoot, { type: 'Warning', reason: 'MaintenanceError', message });
  event(shoot, { reason: 'MaintenanceDone', message: 'Maintained, and marked for reconciliation' });
}
