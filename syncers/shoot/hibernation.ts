import { isDeepStrictEqual } from 'node:util';
import { checksum, defineController, timestamp } from 'kube-syncer';
import { Shoot, type ShootDraft } from '../../schemas/gardener-shoot.js';
import { hibernationDoneUntil, hibernationSchedules } from './annotations.js';
import { latestFiring, soonestFiring } from './firings.js';
import { parseTime } from './time.js';

/** Puts a Shoot to sleep and wakes it by its schedules. Only a firing acts, so a manual change lasts until the next. */
export const hibernation = defineController(Shoot, {
  name: 'shoot-hibernation',
  workers: 5,
  uses: { patches: [Shoot] },
  // Even a refusal is retried, or that firing and all later ones would be lost.
  retry: { always: true },
  filter: (shoot) => Boolean(shoot.spec.hibernation?.schedules ?? shoot.metadata.annotations?.[hibernationSchedules]),
  changed: (previous, current) =>
    !isDeepStrictEqual(previous.spec.hibernation?.schedules, current.spec.hibernation?.schedules) ||
    current.metadata.annotations?.[hibernationSchedules] === undefined,
  async reconcile({ object: shoot, patch, now }) {
    if (!shoot || shoot.metadata.deletionTimestamp) return;
    const startedAt = now();
    const saved = await patch(Shoot, shoot, (draft) => void catchUp(draft, startedAt));
    const next = soonestFiring(saved?.object.spec.hibernation?.schedules ?? [], startedAt);
    return next === undefined ? {} : { againAfterMs: next - now() };
  },
});

/** Applies the latest firing unless that was done. The record of it is saved in the same write, so it happens once. */
function catchUp({ metadata: { annotations }, spec: { hibernation } }: ShootDraft, now: number): void {
  if (!hibernation?.schedules?.length) {
    delete annotations[hibernationSchedules];
    delete annotations[hibernationDoneUntil];
    return;
  }
  const schedules = checksum(hibernation.schedules);
  const doneUntil = parseTime(annotations[hibernationDoneUntil]);
  if (annotations[hibernationSchedules] !== schedules || doneUntil === undefined) {
    // New schedules have missed nothing.
    annotations[hibernationSchedules] = schedules;
    annotations[hibernationDoneUntil] = timestamp(now);
    return;
  }
  const firing = latestFiring(hibernation.schedules, now);
  if (!firing || firing.at <= doneUntil) return;
  hibernation.enabled = firing.hibernates;
  annotations[hibernationDoneUntil] = timestamp(firing.at);
}
