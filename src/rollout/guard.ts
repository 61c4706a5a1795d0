import type { Step } from '../dsl/syncer.js';
import type { Decision } from '../engine/removal/candidate.js';
import type { ProposedWrite, Restraint } from '../engine/restraint.js';
import type { KubeObject } from '../kinds/wire.js';
import { isOwner } from './forecast.js';
import { impactOfRemoval, impactOfWrite, mayUseChildren, type Impact } from './impact.js';

/** What one pass of a new version may do to an owner. */
export interface Allowance {
  /** With `nothing`, missing children are still created. With `disruptive`, pods may restart and objects may go. */
  readonly changes: 'nothing' | 'harmless' | 'disruptive';
  readonly mayDeleteData: boolean;
  /** Set if the pass stores no upgrade, so that the recorded version would take a migration for an edit. */
  readonly defersMigration?: boolean;
  /** What the plan foresaw. */
  readonly planned: readonly Impact[];
  /** What it foresaw for objects that may use other children, if a child can be pruned before the pass comes to them. */
  readonly impactsOnUsers?: readonly Impact[];
}

const mostListed = 10;

/**
 * Keeps a real pass within its allowance, whatever the plan said. A plan does not run external syncers and cannot see
 * past every wait. So a pass that was thought harmless, and is not, is held from its first disruptive change on.
 */
export class Guard implements Restraint {
  readonly needsEveryChild = true;
  #changes: Allowance['changes'];
  #hasLeftOutSteps = false;
  /** Set once an object stays in its old form, in which it may use what the new version no longer wants. */
  #hasOldUser = false;
  readonly #impacts: Map<string, Impact>;

  constructor(
    private readonly owner: KubeObject,
    private readonly allowance: Allowance,
    private readonly mayHaveLeftovers: boolean,
  ) {
    this.#changes = allowance.changes;
    this.#impacts = new Map(this.isHeld ? allowance.planned.map((impact) => [impact.what, impact]) : []);
  }

  get isHeld(): boolean {
    return this.#changes === 'nothing';
  }

  /** The changes that wait, in words. */
  get withheld(): string[] {
    return listed([...this.#impacts.values()]);
  }

  /** The deletions that wait for approval, in words. */
  get unapproved(): string[] {
    return this.allowance.mayDeleteData ? [] : listed([...this.#impacts.values()].filter(({ losesData }) => losesData));
  }

  againstRemoval(decision: Decision): string | undefined {
    const objection = this.#against(impactOfRemoval(decision, this.mayHaveLeftovers));
    const { candidate } = decision;
    if (objection) this.#hasOldUser ||= mayUseChildren(decision);
    if (candidate.type === 'child' && candidate.isInTheWay) {
      // These are listed too, so that they can be approved even if the child that stays makes the pass fail.
      for (const impact of this.allowance.impactsOnUsers ?? []) if (this.#against(impact)) this.#hasOldUser = true;
    }
    const mayBeInUse = this.#hasOldUser && candidate.type !== 'replaced';
    return objection ?? (mayBeInUse ? 'a change that waits for approval has to come first' : undefined);
  }

  againstWrite(write: ProposedWrite): string | undefined {
    const { target, before, after } = write;
    if (!after || !isOwner(this.owner, before)) {
      const objection = this.#against(impactOfWrite(write));
      this.#hasOldUser ||= objection !== undefined;
      return objection;
    }
    if (target.syncer === 'migrate' && this.allowance.defersMigration) return 'the upgrade has not begun';
    // A held owner still gets its status, and the finalizer that a missing child may need.
    const addsFinalizer = (after.metadata.finalizers?.length ?? 0) > (before.metadata.finalizers?.length ?? 0);
    return target.syncer === 'status' || addsFinalizer ? undefined : this.#against(undefined);
  }

  /** External effects and one-off work, such as a migration Job, are the new version's changes just as patches are. */
  againstStep({ declaration: { verb, readOnly, oncePer } }: Step): string | undefined {
    const objection = (verb === 'external' && !readOnly) || oncePer ? this.#against(undefined) : undefined;
    this.#hasLeftOutSteps ||= objection !== undefined;
    return objection;
  }

  hasLeftOutSteps(): boolean {
    return this.#hasLeftOutSteps;
  }

  #against(impact: Impact | undefined): string | undefined {
    if (impact && this.#changes === 'harmless') this.#changes = 'nothing';
    const lacksApproval = impact?.losesData === true && !this.allowance.mayDeleteData;
    if (!lacksApproval && !this.isHeld) return undefined;
    if (impact) this.#impacts.set(impact.what, impact);
    return lacksApproval ? 'the upgrade needs approval to delete data' : 'the upgrade is held';
  }
}

function listed(impacts: readonly Impact[]): string[] {
  const all = impacts.map(({ what }) => what).sort();
  return all.length > mostListed ? [...all.slice(0, mostListed), `make ${all.length - mostListed} more changes`] : all;
}
