import type { SyncController } from '../dsl/controller.js';
import type { KubeObject } from '../kinds/wire.js';
import { equal } from '../support/json.js';
import { conditionOf, type Forecast } from './forecast.js';
import { differsFrom, type Upgrade, type VersionRecord } from './record.js';

/**
 * How a version proceeds with an owner that another version left:
 *
 * - `new`: no other version has worked on it, so nothing is held.
 * - `edited`: the owner's own edit goes ahead.
 * - `repair`: it is unready already and has no ready workload to lose, so it goes ahead of the others.
 * - `harmless`: no pod restarts and nothing is deleted, so it goes ahead.
 * - `turn`: it goes when the budget has room.
 * - `approval`: data would be deleted, so it waits for `approve`, and then for its turn.
 */
export type Course = 'new' | 'edited' | 'repair' | 'harmless' | 'turn' | 'approval';

/** An owner, as one version of one controller finds it. */
export interface Meeting {
  readonly controller: SyncController;
  readonly owner: KubeObject;
  readonly record: VersionRecord | undefined;
  /** Absent where the version that will run is not known, as in a plan. It then counts as another one. */
  readonly version: string | undefined;
}

/** Ends the message of a true `Ready` condition. */
export function signatureOf(version: string): string {
  return `, at version ${version}`;
}

/** Whether this very version was the last to work on the owner, and brought it to rest. */
export function isUpToDate({ controller, owner, record, version }: Meeting): boolean {
  if (version === undefined || record?.version !== version || record.next) return false;
  // A release without rollouts leaves the record as it is while it changes the children. It does rewrite this message.
  const ready = conditionOf(controller, owner, 'Ready');
  return ready?.status !== 'True' || ready.message.endsWith(signatureOf(version));
}

/** The upgrade to this version, if it has begun. */
export function upgradeOf({ record, version }: Meeting): Upgrade | undefined {
  return record?.next?.version === version ? record?.next : undefined;
}

/** Whether another version has worked on the owner since the meeting, going by the record that is stored now. */
export function isOvertaken({ record, version }: Meeting, stored: VersionRecord | undefined): boolean {
  const latest = stored?.next?.version ?? stored?.version;
  return latest !== undefined && latest !== version && !equal(stored, record);
}

/** The course of an owner for which no plan is needed. */
export function exemptionOf(meeting: Meeting): 'new' | 'edited' | undefined {
  const stage = upgradeOf(meeting)?.stage;
  if (stage === 'new' || stage === 'edited') return stage;
  return isEdited(meeting) ? 'edited' : undefined;
}

/** Decides an owner's course. It is pure, so the operator and `plan` cannot disagree. */
export function courseOf(meeting: Meeting, forecast: Forecast): Course {
  const { record } = meeting;
  const { impacts, isIncomplete, isNew, isUnready, isBlind, atStake } = forecast;
  if (forecast.isPaused) return 'harmless';
  const upgrade = upgradeOf(meeting);
  const exemption = !record && isNew ? 'new' : exemptionOf(meeting);
  if (exemption) return exemption;

  const isBroken = isUnready && !isBlind && atStake.length === 0;
  // What an unfinished upgrade has broken is repaired at once. Only the deletions wait for their approval.
  if (isBroken && record?.next && record.next.stage !== 'held') return 'repair';
  if (!upgrade?.approved && impacts.some(({ losesData }) => losesData)) return 'approval';
  if (isBroken) return 'repair';
  // An owner that is held already may be so for something that only the real pass could see. One that has started has
  // had its turn for whatever a plan cannot see.
  const mayDisrupt = upgrade ? upgrade.stage === 'held' : isIncomplete;
  return impacts.length > 0 || mayDisrupt ? 'turn' : 'harmless';
}

function isEdited({ controller, owner, record }: Meeting): boolean {
  const ready = conditionOf(controller, owner, 'Ready');
  // The edit that resumes a paused owner asks for no change, and many owners are often resumed together.
  if (ready?.reason === 'Paused') return false;
  const basis = record?.next?.basis;
  if (basis) return differsFrom(basis, owner);
  const observed = ready?.observedGeneration;
  return observed !== undefined && (owner.metadata.generation ?? 0) > observed;
}
