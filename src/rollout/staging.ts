import countBy from 'lodash/countBy.js';
import type { SyncController } from '../dsl/controller.js';
import type { Operator } from '../dsl/operator.js';
import { controllerId, finalizerOf, hasFinalizer } from '../engine/lifecycle/owner.js';
import { versionAnnotation } from '../engine/lifecycle/progress.js';
import type { PassResult } from '../engine/pass/run-pass.js';
import type { KubeObject } from '../kinds/wire.js';
import { courseOf, isUpToDate, upgradeOf, type Course, type Meeting } from './course.js';
import { forecastOf } from './forecast.js';
import { Guard } from './guard.js';
import { readRecord } from './record.js';

/** How a rollout would treat one owner. */
export interface Staging {
  readonly course: Course;
  /** The version that last brought the owner to rest, or else the one that is at work on it. Absent if none has. */
  readonly from?: string | undefined;
  /** The deletions of data that would wait for approval, in words. */
  readonly needsApproval: readonly string[];
}

/** How the operator would stage a planned pass, or nothing if it would not. */
export function stagingOf(operator: Operator, planned: PassResult): Staging | undefined {
  const meeting = upgradeMeeting(operator, planned.controller, planned.found);
  if (!meeting || planned.state === 'paused') return undefined;
  const { record } = meeting;
  const forecast = forecastOf(planned);
  const course = courseOf(meeting, forecast);
  const isAllowed = course === 'new' || upgradeOf(meeting)?.approved === true;
  const needsApproval = forecast.impacts.flatMap(({ what, losesData }) => (losesData && !isAllowed ? what : []));
  return { course, from: record?.version ?? record?.next?.version, needsApproval };
}

/** Nothing unless a rollout would treat a pass over the owner as an upgrade. */
function upgradeMeeting(operator: Operator, controller: SyncController, owner: KubeObject): Meeting | undefined {
  if (!operator.rollout || owner.metadata.deletionTimestamp) return undefined;
  const record = readRecord(owner, versionAnnotation(controllerId(operator.name, controller.name)));
  const meeting = { controller, owner, record, version: operator.version };
  return isUpToDate(meeting) ? undefined : meeting;
}

/** A line for an owner's plan, unless the rollout would change nothing about it. */
export function describeStaging({ course, needsApproval }: Staging): string[] {
  const approval = `needs approval to ${needsApproval.join(', ')}`;
  const rest = needsApproval.length > 0 ? `, but ${approval}` : '';
  return {
    new: [],
    harmless: [],
    edited: [`rollout: goes at once, since it was edited${rest}`],
    repair: [`rollout: goes at once, since it is unready already${rest}`],
    turn: ['rollout: waits for its turn'],
    approval: [`rollout: is held, and ${approval}`],
  }[course];
}

/** A line for a whole plan, unless all owners would go at once. */
export function summarizeStaging(
  { rollout }: Operator,
  plans: readonly { readonly rollout?: Staging | undefined }[],
): string | undefined {
  const all = plans.flatMap((plan) => plan.rollout ?? []);
  const { turn = 0, approval = 0 } = countBy(all, ({ course, needsApproval }) =>
    needsApproval.length > 0 ? 'approval' : course,
  );
  if (!rollout || turn + approval === 0) return undefined;
  const parts = [
    `${all.length - turn - approval} at once`,
    `${turn} in turns of ${rollout.maxInFlight}`,
    `${approval} only after approval to delete data`,
  ];
  return `Rollout: ${parts.join(', ')}.`;
}

/** Why a single pass outside the operator must not be made: it has no budget, and cannot wait for approval. */
export function objectionToSync(staging: Staging | undefined): string | undefined {
  // An owner that remembers no version has never met an operator that stages its upgrades.
  if (staging?.from === undefined) return undefined;
  const { course, needsApproval, from } = staging;
  const held = `the operator stages its upgrades, and this owner is at version ${from}`;
  if (needsApproval.length > 0) return `${held}, so it needs approval to ${needsApproval.join(', ')}`;
  return course === 'turn' ? `${held}, so it has to wait for its turn` : undefined;
}

/** Keeps a single pass outside the operator from deleting data that its plan did not show. */
export function guardOfSync(operator: Operator, controller: SyncController, owner: KubeObject): Guard | undefined {
  const meeting = upgradeMeeting(operator, controller, owner);
  if (!meeting?.record) return undefined;
  const { approved, stage } = upgradeOf(meeting) ?? {};
  const allowance = {
    changes: 'disruptive',
    planned: [],
    defersMigration: true,
    mayDeleteData: approved === true || stage === 'new',
  } as const;
  const mayHaveLeftovers = hasFinalizer(owner, finalizerOf(operator.name, controller.name));
  return new Guard(owner, allowance, mayHaveLeftovers);
}
