import type { Step } from '../dsl/syncer.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import type { Judgement } from './pass/report.js';
import type { Decision } from './removal/candidate.js';
import type { Change } from './target.js';

/** A write to an existing object that has not been sent yet. */
export interface ProposedWrite extends Pick<Change, 'target' | 'regenerates'> {
  readonly before: KubeObject;
  /** Absent for a delete. */
  readonly after?: KubeObject | undefined;
}

/** What a pass has to leave for later. Each `against` function gives the reason, or nothing if the pass may go on. */
export interface Restraint {
  /** Whether it has to hear of every child that a later pass could remove, even if finding them costs requests. */
  readonly needsEveryChild: boolean;
  /** An input to `decide`, which asks about each removal that it would otherwise allow. */
  againstRemoval(decision: Decision): string | undefined;
  /** Asked before a patch is sent, and before a delete that the author's own code sends. */
  againstWrite(write: ProposedWrite): string | undefined;
  /** Asked before an item of a step is run. */
  againstStep(step: Step): string | undefined;
  /** Whether the `status` hook would lack an output only because a step was left for later. */
  hasLeftOutSteps(): boolean;
}

/** Gives the conditions to report, from those that the pass has come to. */
export type Amendment = (judgement: Judgement, owner: StoredObject) => Judgement;

export const noRestraint: Restraint = {
  needsEveryChild: false,
  againstRemoval: () => undefined,
  againstWrite: () => undefined,
  againstStep: () => undefined,
  hasLeftOutSteps: () => false,
};
