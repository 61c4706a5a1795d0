import { dayMs, minuteMs, parseTime } from './time.js';

/** One day's window, in milliseconds since the epoch. Both ends belong to it. */
export interface Window {
  readonly begin: number;
  readonly end: number;
}

// Maintenance that starts at the last moment should still finish inside the window.
const marginMs = 15 * minuteMs;

/** The window that began last, which may be over. Without two readable times, it is the whole UTC day. */
export function latestWindow(daily: { begin?: string; end?: string } | undefined, now: number): Window {
  const [from, to] = [timeOfDay(daily?.begin), timeOfDay(daily?.end)];
  if (from === undefined || to === undefined) {
    const midnight = now - withinDay(now);
    return { begin: midnight, end: midnight + dayMs - 1 };
  }
  const begin = now - withinDay(now - from);
  const length = withinDay(to - from) || dayMs;
  return { begin, end: begin + (length > marginMs ? length - marginMs : length) };
}

export function contains({ begin, end }: Window, time: number | undefined): boolean {
  return time !== undefined && begin <= time && time <= end;
}

/** A random instant of the following day's window, which spreads the load of Shoots that share one. */
export function instantInNext({ begin, end }: Window): number {
  return begin + dayMs + Math.floor(Math.random() * (end - begin));
}

function timeOfDay(text = ''): number | undefined {
  const format = /^(\d\d)(\d\d)(\d\d)([+-]\d\d)(\d\d)$/;
  return format.test(text) ? parseTime(text.replace(format, '1970-01-01T$1:$2:$3$4:$5')) : undefined;
}

function withinDay(ms: number): number {
  return ((ms % dayMs) + dayMs) % dayMs;
}
