import mapValues from 'lodash/mapValues.js';
import type { AuditedRequest } from '../src/testing/control-plane/index.js';

export const verbs = ['get', 'list', 'create', 'update', 'patch', 'delete'] as const;
export const scenarioNames = ['cold', 'resync', 'restart', 'repair', 'busyRepair', 'secrets'] as const;
export const contenderNames = ['ours', 'peer', 'plain', 'floor'] as const;

export type Scenario = (typeof scenarioNames)[number];
/** `scopedPeer` is the peer with a cache of labelled children only. */
export type Contender = (typeof contenderNames)[number] | 'scopedPeer';

/** The measurements of one contender in one scenario. */
export interface Figures extends Partial<Record<(typeof verbs)[number], number>> {
  seconds?: number;
  /** Until the last event is stored as well. */
  withEventsSeconds?: number;
  cpuSeconds?: number;
  /** Since the process started. */
  peakMemoryMb?: number;
  /** Refused ones too, but neither watches nor Leases. */
  requests?: number;
  writes?: number;
  refused?: number;
  watches?: number;
  leases?: number;
  events?: number;
  edits?: number;
  medianMs?: number;
  p99Ms?: number;
  owners?: number;
  cpuMsPerOwner?: number;
  memoryKbPerOwner?: number;
}

/** The last three rows are those of `--scale`. */
export type Sheet = Partial<Record<Scenario | 'idle' | 'base' | 'scaled', Figures>>;
export type Results = Partial<Record<Contender, Sheet>>;

const isWrite = ({ verb }: AuditedRequest): boolean => !['get', 'list', 'watch'].includes(verb);

export function isEventDelivery(request: AuditedRequest): boolean {
  return request.resource === 'events' && isWrite(request) && request.code < 300;
}

export function countRequests(all: readonly AuditedRequest[]): Figures {
  const watches = all.filter(({ verb }) => verb === 'watch');
  const requests = all.filter(({ verb, resource }) => verb !== 'watch' && resource !== 'leases');
  return {
    requests: requests.length,
    writes: requests.filter(isWrite).length,
    refused: requests.filter(({ code }) => code >= 400).length,
    ...Object.fromEntries(verbs.map((name) => [name, requests.filter(({ verb }) => verb === name).length])),
    watches: watches.length,
    leases: all.length - watches.length - requests.length,
    events: requests.filter(isEventDelivery).length,
  };
}

/** Interpolates between the nearest two values. */
export function percentile(values: readonly number[], percent: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const rank = ((sorted.length - 1) * percent) / 100;
  const [below = NaN, above = NaN] = [sorted[Math.floor(rank)], sorted[Math.ceil(rank)]];
  return below + (above - below) * (rank % 1);
}

/** The median of each figure on its own. */
export function medians(rounds: readonly Sheet[]): Sheet {
  return mapValues(rounds[0], (figures: Figures, row: keyof Sheet) =>
    mapValues(figures, (_, name: keyof Figures) =>
      percentile(
        rounds.flatMap((round) => round[row]?.[name] ?? []),
        50,
      ),
    ),
  );
}

/** Adds what each owner costs beyond an idle operator. */
export function perOwner(run: Figures, idle: Figures): Figures {
  const added = (name: keyof Figures): number => (run[name] ?? NaN) - (idle[name] ?? NaN);
  const thousandths = (name: keyof Figures): number => (added(name) * 1000) / added('owners');
  return { ...run, cpuMsPerOwner: thousandths('cpuSeconds'), memoryKbPerOwner: thousandths('peakMemoryMb') };
}
