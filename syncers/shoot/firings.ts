import { lastFiring, nextFiring } from 'kube-syncer';

interface Schedule {
  readonly start?: string;
  readonly end?: string;
  readonly location?: string;
}

interface Firing {
  readonly at: number;
  readonly hibernates: boolean;
}

/** The last firing at or before a time. When a start and an end coincide, the Shoot stays awake. */
export function latestFiring(schedules: readonly Schedule[], now: number): Firing | undefined {
  return firings(schedules, now, lastFiring).at(-1);
}

/** The time of the first firing after a time. */
export function soonestFiring(schedules: readonly Schedule[], now: number): number | undefined {
  return firings(schedules, now, nextFiring)[0]?.at;
}

/** One firing of each expression, oldest first. */
function firings(schedules: readonly Schedule[], now: number, find: typeof nextFiring): Firing[] {
  const found = schedules.flatMap(({ start, end, location }, index) =>
    Object.entries({ start, end }).flatMap(([field, cron]) => {
      if (cron === undefined) return [];
      try {
        // A sixth field would let a tenant ask for a write every second.
        if (cron.trim().split(/\s+/).length > 5) throw new Error(`"${cron}" has more than five fields`);
        const at = find({ cron, timeZone: location }, now);
        return at === undefined ? [] : [{ at, hibernates: field === 'start' }];
      } catch (cause) {
        const why = cause instanceof Error ? cause.message : String(cause);
        throw new Error(`spec.hibernation.schedules[${index}].${field}: ${why}`, { cause });
      }
    }),
  );
  return found.sort((a, b) => a.at - b.at || Number(b.hibernates) - Number(a.hibernates));
}
