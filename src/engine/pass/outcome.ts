import { dependsOn } from '../../dsl/graph.js';
import type { Step } from '../../dsl/syncer.js';
import type { StoredObject } from '../../kinds/wire.js';
import type { Failure } from '../failure.js';
import type { Change, Target } from '../target.js';

/** An object that a step wrote, or found to be right as it is. */
export interface Synced {
  readonly target: Target;
  readonly object: StoredObject;
  /** False for someone else's object, which the step only patches. */
  readonly owned: boolean;
  /** As the syncer named it. */
  readonly cluster: string | undefined;
  /** The fingerprint of the diff that the server has already answered. */
  readonly settled?: string | undefined;
  /** For a Secret that was just written: finds the keys whose values were generated, and not declared. */
  readonly generatedKeys?: (() => string[]) | undefined;
}

/** What a step read. Our own writes queue no pass, so a pass has to notice when it changes its input. */
export interface Reading {
  /** How many changes the pass had made before the read. */
  readonly after: number;
  readonly isOutdatedBy: (change: Change) => boolean;
}

/** Why `ifPermitted` or `ifServed` leaves an item out: the operator is denied its kind, or the kind is not served. */
export type Gap = 'denied' | 'unserved';

/** What a step found, wrote and still wants. A step that was held back, or came after a failure, has no outcome. */
export interface Outcome {
  /** What its dependents receive. */
  readonly output?: unknown;
  /** Why its dependents have to wait. A function masks its text, and is called once the pass has seen all its Secrets. */
  readonly waiting?: string | (() => string) | undefined;
  /** Set when its dependents go on although it waits, as they do in a plan. */
  readonly assumedReady?: boolean;
  /** Set when it left its objects as they are, so they must not be pruned either. */
  readonly paused?: boolean;
  /** Set when its kind is denied or not served. Its dependents then cannot know what is unwanted. */
  readonly skipped?: boolean;
  /** The children that it has made before and has now left out, by `identify`. */
  readonly missed?: readonly string[];
  /** Why it left out items, if it did. */
  readonly gap?: Gap | undefined;
  /** The failure that ends the pass. */
  readonly failure?: Failure | undefined;
  /** The failures that let other steps go on: those of `independent` items, and of children that have failed. */
  readonly itemFailures: readonly Failure[];
  readonly synced: readonly Synced[];
  readonly readings: readonly Reading[];
  /** Whether an external syncer reported a change. */
  readonly changedExternally?: boolean;
  /** Whether something of it exists that only the finalizer would clean up. */
  readonly needsFinalizer?: boolean;
  /** When to look again at something that no watch reports. */
  readonly againAfterMs?: number | undefined;
}

export type Outcomes = ReadonlyMap<Step, Outcome>;

/** Whether the step's dependents may run. */
export function isDone(outcomes: Outcomes, step: Step): boolean {
  const outcome = outcomes.get(step);
  return outcome !== undefined && !outcome.failure && (outcome.waiting === undefined || outcome.assumedReady === true);
}

/** Whether something that the step needs was skipped, so that what it did not ask for may still be wanted. */
export function lacksInput(outcomes: Outcomes, step: Step): boolean {
  return [...outcomes].some(([need, { skipped }]) => skipped && dependsOn(step, need));
}

/** Whether the step has done all that it wants to, knowing all of its inputs. */
export function hasSpoken(outcomes: Outcomes, step: Step): boolean {
  return isDone(outcomes, step) && !outcomes.get(step)?.paused && !lacksInput(outcomes, step);
}

/** The needs of a step that a plan took to be ready although they are not. */
export function awaitedBy(outcomes: Outcomes, step: Step): Step[] {
  return [...outcomes]
    .filter(([need, { assumedReady }]) => assumedReady && dependsOn(step, need))
    .map(([need]) => need);
}

export function syncedIn(outcomes: Outcomes): Synced[] {
  return [...outcomes.values()].flatMap(({ synced }) => synced);
}

export function earliest(delays: readonly (number | undefined)[]): number | undefined {
  return delays.reduce((a, b) => (a === undefined || b === undefined ? (a ?? b) : Math.min(a, b)), undefined);
}
