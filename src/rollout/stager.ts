import type { SyncController } from '../dsl/controller.js';
import { controllerId, finalizerOf, hasFinalizer } from '../engine/lifecycle/owner.js';
import { versionAnnotation } from '../engine/lifecycle/progress.js';
import { earliest } from '../engine/pass/outcome.js';
import { runPass, type PassResult } from '../engine/pass/run-pass.js';
import { noRestraint } from '../engine/restraint.js';
import type { Scope } from '../engine/scope.js';
import { targetOf } from '../engine/target.js';
import { converge, type Written } from '../engine/writes/converge.js';
import { describeObject } from '../kinds/kind.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import type { Budget, Holder, Refusal } from './budget.js';
import { explainHold, showingHold, signing } from './conditions.js';
import { courseOf, exemptionOf, isOvertaken, isUpToDate, upgradeOf, type Meeting } from './course.js';
import { forecastOf, type Forecast } from './forecast.js';
import { Guard, type Allowance } from './guard.js';
import { mayDeleteLater, type Impact } from './impact.js';
import type { Fence, Turn } from './ledger.js';
import { assumedWrites, planOverCache, type Writes } from './preview.js';
import { basisOf, readRecord, withRecord, type Upgrade, type VersionRecord } from './record.js';
import { setbackOf, type Setback } from './turn.js';

/** A pass, and where it leaves its owner in the rollout. */
export interface StagedPass extends PassResult {
  /** Whether something waits for a turn or for approval. */
  readonly isHeld?: boolean;
}

/** What a stager needs from its shard. */
export interface StagerOptions {
  readonly budget: Budget;
  readonly fence: Fence;
  /** Gives a store that makes dry runs in a cluster. */
  readonly dryRuns: (scope: Scope, cluster: string) => Writes;
}

/** The owner of one pass. */
interface Subject extends Meeting {
  readonly scope: Scope;
  readonly owner: StoredObject;
  readonly holder: Holder;
  readonly version: string;
  readonly annotation: string;
}

/** How an owner goes into its pass. */
interface Admission extends Omit<Allowance, 'mayDeleteData'> {
  /** What it remembers afterwards, unless it is held or comes to rest. */
  readonly stage: Upgrade['stage'];
  /** Why it has no turn, if it has asked for one. */
  readonly refusal?: Refusal;
  /** Set if the pass may make data, or migrate the owner, so that a rollback would delete data. */
  readonly endangersRollback?: boolean;
}

/**
 * Runs one controller's passes under a rollout.
 *
 * An owner that is up to date gets an ordinary pass. For any other, the pass is planned, the plan decides its course,
 * and the real pass runs under a guard. A turn is stored before the first disruptive change and given back after the
 * owner has recovered, so a crash at any point leaves the budget too small for a moment, and never too large.
 */
export class Stager {
  readonly #budget: Budget;

  constructor(
    private readonly controller: SyncController,
    private readonly options: StagerOptions,
  ) {
    this.#budget = options.budget;
  }

  turnOf(key: string): Turn | undefined {
    return this.#budget.turnOf({ controller: this.controller.name, key });
  }

  /** Ends the turn of an owner that is gone, or that the controller no longer selects. */
  async forget(key: string): Promise<void> {
    const holder = { controller: this.controller.name, key };
    try {
      await this.#budget.ledger.load(this.options.fence);
      await this.#budget.amend(holder, () => undefined, this.options.fence);
    } finally {
      this.#budget.passEnded(holder, { waits: false });
    }
  }

  async run(scope: Scope, key: string, owner: StoredObject): Promise<StagedPass> {
    const { controller } = this;
    if (owner.metadata.deletionTimestamp) return runPass(scope, controller, owner).finally(() => this.forget(key));
    const { version } = this.#budget.options;
    const annotation = versionAnnotation(controllerId(scope.operator, controller.name));
    const holder = { controller: controller.name, key };
    const subject = { scope, controller, owner, holder, version, annotation, record: readRecord(owner, annotation) };
    let waits = false;
    try {
      const loading = this.#budget.ledger.load(this.options.fence);
      await Promise.allSettled([loading]);
      if (isUpToDate(subject) && !this.turnOf(key)) {
        // An owner that needs no turn is repaired even while the ledger cannot be read.
        const result = await runPass(scope.under(noRestraint, signing(version)), controller, owner);
        return await loading.then(() => result);
      }
      await loading;
      const admission = await this.#admit(subject);
      waits = admission.refusal !== undefined;
      return await this.#upgrade(subject, admission);
    } finally {
      this.#budget.passEnded(holder, { waits });
    }
  }

  async #admit(subject: Subject): Promise<Admission> {
    const { holder, owner, version, scope } = subject;
    const { fence } = this.options;
    const going = { changes: 'disruptive', planned: [], stage: 'started' } as const;
    const inherit = (turn: Turn): Turn | undefined => {
      if (turn.uid !== owner.metadata.uid) return undefined;
      if (turn.version === version) return turn;
      return { ...turn, version, since: scope.clock.now(), isRepair: true, isHalted: undefined };
    };
    await this.#budget.amend(holder, inherit, fence);
    if (this.turnOf(holder.key)) return { ...going, endangersRollback: true };
    const exemption = upgradeOf(subject) && exemptionOf(subject);
    if (exemption) return { ...going, stage: exemption };

    const forecast = await this.#forecast(subject);
    const course = courseOf(subject, forecast);
    const { impacts: planned, atStake, wereDown, isUnready, addsData, migrates, isIncomplete } = forecast;
    if (forecast.isPaused)
      return { ...going, changes: 'harmless', defersMigration: subject.record !== undefined || !forecast.isNew };
    const unheld = { ...going, endangersRollback: addsData || migrates || isIncomplete };
    if (course === 'new' || course === 'edited') return { ...unheld, stage: course };
    if (course === 'repair') return unheld;
    if (course === 'harmless') return { ...going, changes: 'harmless', endangersRollback: addsData || migrates };
    const held = { changes: 'nothing', planned, stage: 'held', endangersRollback: addsData } as const;
    if (course === 'approval') return held;
    const wanted = { ...holder, uid: owner.metadata.uid, atStake, wereDown, wasUnready: isUnready || undefined };
    const refusal = await this.#budget.take(wanted, fence);
    if (refusal) return { ...held, refusal };
    scope.event(owner, { reason: 'UpgradeStarted', message: `Its turn has come for version ${version}` });
    return unheld;
  }

  /** Only the server knows whether a patch that looks harmless would be refused, and its object replaced. */
  async #forecast(subject: Subject): Promise<Forecast> {
    const { scope, controller, owner } = subject;
    const planned = await planOverCache(scope, controller, owner, () => assumedWrites);
    const forecast = forecastOf(planned);
    const patches = planned.scope.changes.some(({ operation }) => operation === 'updated');
    if (!patches || courseOf(subject, forecast) !== 'harmless') return forecast;
    return forecastOf(await planOverCache(scope, controller, owner, (cluster) => this.options.dryRuns(scope, cluster)));
  }

  /** With `deleteBeforeCreate`, a child is pruned before the pass has come to the changes that wait for approval. */
  async #lookAhead({ scope, controller, owner }: Subject): Promise<readonly Impact[]> {
    if (!controller.steps.some(({ declaration }) => declaration.deleteBeforeCreate)) return [];
    return forecastOf(await planOverCache(scope, controller, owner, () => assumedWrites)).impactsOnUsers;
  }

  async #upgrade(subject: Subject, admission: Admission): Promise<StagedPass> {
    const { scope, controller, holder } = subject;
    const owner = await this.#begin(subject, admission);
    const mayDeleteData = admission.stage === 'new' || upgradeOf(subject)?.approved === true;
    const mayHaveLeftovers = hasFinalizer(owner, finalizerOf(scope.operator, controller.name));
    const impactsOnUsers = mayDeleteData || admission.changes !== 'disruptive' ? [] : await this.#lookAhead(subject);
    const guard = new Guard(owner, { ...admission, mayDeleteData, impactsOnUsers }, mayHaveLeftovers);
    const result = await runPass(scope.under(guard, showingHold(subject, guard, admission.refusal)), controller, owner);
    const turn = this.turnOf(holder.key);
    if (result.state === 'paused' && !turn) return result;

    const setback = turn && setbackOf(turn, result);
    const mayNeedApproval = mayDeleteLater(result, mayHaveLeftovers);
    const held = explainHold(subject, guard, admission.refusal);
    const isAtRest = result.state === 'ready' && result.againAfterMs !== 0 && !held && !setback && !mayNeedApproval;
    const { unapproved } = guard;
    // A pass can be held after it has migrated the owner, which must not look like an edit to the next one.
    const migrated = result.scope.changes.find(({ target }) => target.syncer === 'migrate')?.after;
    const next = {
      version: subject.version,
      stage: guard.isHeld ? 'held' : admission.stage,
      basis: guard.isHeld ? (subject.record?.next?.basis ?? basisOf(migrated ?? owner)) : undefined,
      deletes: unapproved.length > 0 ? unapproved : undefined,
    } as const;
    const { change } = await this.#remember(subject, result.owner, isAtRest ? undefined : next);
    const wasOvertaken = isOvertaken(subject, change?.before && readRecord(change.before, subject.annotation));
    const earlier = upgradeOf(subject);
    if (held && next.deletes && !earlier?.deletes) scope.warn(owner, 'UpgradeNeedsApproval', held.message);
    else if (held && !earlier) scope.event(owner, { reason: 'UpgradeHeld', message: held.message });

    const deadlineInMs = turn && (await this.#followUp(subject, turn, setback));
    const wasSurprised = guard.isHeld && admission.changes !== 'nothing';
    const againAfterMs = earliest([result.againAfterMs, deadlineInMs, wasSurprised || wasOvertaken ? 0 : undefined]);
    return { ...result, isHeld: held !== undefined, againAfterMs };
  }

  /**
   * Stores the upgrade before a pass that may make data or migrate the owner, and gives the owner with it. After a
   * crash, the old version would otherwise find the owner up to date, or still new, and delete data with no approval.
   */
  async #begin(subject: Subject, { stage, endangersRollback }: Admission): Promise<StoredObject> {
    const { owner, record, version } = subject;
    if (!endangersRollback || !record || upgradeOf(subject)) return owner;
    const basis = stage === 'held' ? (record.next?.basis ?? basisOf(owner)) : undefined;
    const { change } = await this.#remember(subject, owner, { version, stage, basis });
    // The pass has to be for the owner that was planned. If that is out of date, the pass finds out before it deletes.
    const isAsPlanned = change?.before?.metadata.resourceVersion === owner.metadata.resourceVersion;
    return (isAsPlanned ? change.after : undefined) ?? owner;
  }

  /** Ends the turn, or halts the rollout, or tells when the owner's time is up. */
  async #followUp(
    { scope, owner, holder }: Subject,
    turn: Turn,
    setback: Setback | undefined,
  ): Promise<number | undefined> {
    const { progressDeadlineMs, version } = this.#budget.options;
    const leftMs = turn.since + progressDeadlineMs - scope.clock.now();
    if (setback && turn.isHalted) return undefined;
    if (setback && !setback.isFinal && leftMs > 0) return leftMs;
    await this.#budget.amend(holder, (stored) => setback && { ...stored, isHalted: true }, this.options.fence);
    if (setback) {
      const name = describeObject(owner, owner.metadata);
      const message = `The rollout of version ${version} is halted, since ${name} has not recovered: ${setback.why}`;
      scope.warn(owner, 'RolloutHalted', message);
    }
    return undefined;
  }

  /** Stores the upgrade, or without one that the owner is at rest. An approval that has arrived meanwhile is kept. */
  #remember(subject: Subject, latest: StoredObject, upgrade: Upgrade | undefined): Promise<Written> {
    const { scope, controller, owner, annotation, version } = subject;
    const desire = (current: StoredObject | undefined): KubeObject | undefined => {
      if (current?.metadata.uid !== owner.metadata.uid) return undefined;
      const stored = readRecord(current, annotation);
      const approved = upgradeOf({ ...subject, record: stored })?.approved;
      // That the owner was new, or is at rest, no longer holds after another version's work. So it starts over.
      const next = isOvertaken(subject, stored) ? ({ version, stage: 'held' } as const) : upgrade;
      const record: VersionRecord = next ? { version: stored?.version, next: { ...next, approved } } : { version };
      return withRecord(current, annotation, record);
    };
    const target = targetOf('version', scope.store(), controller.kind, owner.metadata);
    return converge(scope.withoutDeadline(), target, { from: latest, desire }).catch((error: unknown) => {
      throw scope.failure(error, { ...target, phase: 'patch' });
    });
  }
}
