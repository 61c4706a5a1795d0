export const minuteMs = 60_000;
export const dayMs = 86_400_000;

/** Reads RFC 3339 and nothing else: `Date.parse` alone takes "7" for a day in 2001. */
export function parseTime(text = ''): number | undefined {
  const epochMs = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(epochMs) ? undefined : epochMs;
}
