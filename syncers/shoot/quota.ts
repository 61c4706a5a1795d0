import { defineController, timestamp, type ControllerContext } from 'kube-syncer';
import { Quota, SecretBinding } from '../../schemas/gardener-quota.js';
import { Shoot } from '../../schemas/gardener-shoot.js';
import { deletionConfirmed, expiration } from './annotations.js';
import { dayMs, minuteMs, parseTime } from './time.js';

const periodMs = 60 * minuteMs;
const retryMs = 2 * minuteMs;

/** Checks each Shoot when it appears and every hour, and deletes one that has outlived what its Quotas allow. */
export const quota = defineController(Shoot, {
  name: 'shoot-quota',
  workers: 2,
  uses: { reads: [SecretBinding, Quota], patches: [Shoot], deletes: [Shoot] },
  changed: () => false,
  retry: { baseMs: retryMs, maxMs: retryMs, always: true },
  resyncMs: periodMs,
  async reconcile(context) {
    const { object: shoot, patch, now } = context;
    if (!shoot || shoot.metadata.deletionTimestamp) return;
    const days = await lifetimeDays(context, shoot);
    if (days === undefined) return;

    const saved = await patch(Shoot, shoot, ({ metadata: { annotations } }, { current }) => {
      annotations[expiration] ??= timestamp(Date.parse(current.metadata.creationTimestamp) + days * dayMs);
    });
    if (!saved || !hasExpired(saved.object, now())) return;
    return (await deleteExpired(context, shoot)) ? {} : { waiting: 'the Shoot changed before it could be deleted' };
  },
});

async function lifetimeDays({ get }: ControllerContext, shoot: Shoot): Promise<number | undefined> {
  const own = shoot.metadata.namespace;
  const binding = await get(SecretBinding, { namespace: own, name: shoot.spec.secretBindingName });
  if (!binding) throw new Error(`the SecretBinding ${own}/${shoot.spec.secretBindingName} does not exist`);
  const limits: number[] = [];
  for (const { namespace = own, name } of binding.quotas ?? []) {
    const found = await get(Quota, { namespace, name });
    if (!found) throw new Error(`the Quota ${namespace}/${name} does not exist`);
    if (found.spec?.clusterLifetimeDays !== undefined) limits.push(found.spec.clusterLifetimeDays);
  }
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

function hasExpired(shoot: Shoot, now: number): boolean {
  const text = shoot.metadata.annotations?.[expiration];
  if (text === undefined) return false;
  const expiresAt = parseTime(text);
  if (expiresAt === undefined) throw new Error(`the annotation ${expiration} is not an RFC 3339 time: "${text}"`);
  return now > expiresAt;
}

/** Deletes only the very version that was seen to have expired, so that a last-moment extension wins. */
async function deleteExpired(context: ControllerContext, shoot: Shoot): Promise<boolean> {
  const now = context.now();
  const confirmed = await context.patch(Shoot, shoot, ({ metadata }, { current }) => {
    if (hasExpired(current, now)) metadata.annotations[deletionConfirmed] = 'true';
  });
  if (!confirmed || !hasExpired(confirmed.object, now)) return false;
  if (await context.delete(Shoot, confirmed.object, { unchanged: true })) return true;
  // The confirmation guards against accidents, so ours must not stay on a Shoot that lives on.
  if (confirmed.operation === 'updated')
    await context.patch(Shoot, shoot, ({ metadata }) => void delete metadata.annotations[deletionConfirmed]);
  return false;
}
