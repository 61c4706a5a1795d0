import type { SyncController } from '../../dsl/controller.js';
import type { Step } from '../../dsl/syncer.js';
import { describeObject } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { equal } from '../../support/json.js';
import { targetOf, type Change, type Scope, type Target } from '../scope.js';
import type { Phase, SyncError, Whereabouts } from '../sync-error.js';
import { read } from '../writes/converge.js';
import { controllerId, finalizerOf, hasFinalizer, setFinalizer } from '../writes/finalizer.js';
import { readInventory, type InventoryEntry } from './inventory.js';

/** What became of a step. One that was held back by a need, or came after a failure, has none. */
export interface StepResult {
  /** Absent while there is nothing to give. */
  readonly output?: unknown;
  /** Why dependents have to wait. */
  readonly waiting?: string | undefined;
  /** Set when dependents go on regardless, as they do in a plan. */
  readonly assumedReady?: boolean;
  /** Set when it left its objects as they are, which must not be pruned either. */
  readonly paused?: boolean;
  /** Set when it was skipped for lack of permission, so that its dependents cannot know what is unwanted. */
  readonly denied?: boolean;
}

/** Thrown when the owner has changed under a pass that was about to act on its old form. */
export class OwnerChanged extends Error {}

/** The state of one pass over one owner. */
export class Pass {
  /** The owner as last read or written. */
  stored: StoredObject;
  /** The owner that the syncers see: validated and with its defaults. */
  owner: StoredObject;
  readonly id: string;
  readonly finalizer: string;
  readonly results = new Map<Step, StepResult>();
  readonly inventory: Map<string, InventoryEntry>;
  /** The uids of the children that a step asked for, and their inventory ids. */
  readonly wanted = new Set<string>();
  /** The children synced so far, by cluster, kind and key. */
  readonly owned = new Map<string, { step: Step; cluster: string | undefined; object: StoredObject }>();
  /** The keys of the external steps that reported a change. */
  readonly externalChanges = new Set<string>();
  /** What `owns` and `patches` steps made of their objects. */
  readonly synced: { readonly target: Target; readonly object: StoredObject; readonly owned: boolean }[] = [];
  /** The failures that do not end the pass: those of `independent` items, and of Jobs that were waited for. */
  readonly itemFailures: SyncError[] = [];
  /** Writes that the server refused in a plan, which goes on without them. */
  readonly refusals: { readonly target: Target; readonly error: SyncError; readonly position: number }[] = [];
  /** For each pruned child's uid, the steps that had to be done first. */
  readonly prunedAfter = new Map<string, Step[]>();
  /** Each tells whether a change outdates something that an earlier step read. */
  readonly readings: { readonly after: number; readonly isOutdatedBy: (change: Change) => boolean }[] = [];
  /** Whether something exists that only the finalizer would clean up. */
  needsFinalizer: boolean;
  /** When to look again at something that no watch reports. */
  pollMs: number | undefined;
  /** Whether `owner` is valid and has its defaults. */
  isPrepared = false;
  statusChange: Change | undefined;
  at: Whereabouts;
  #basis: StoredObject;
  #isConfirmed = false;

  constructor(
    readonly scope: Scope,
    readonly controller: SyncController,
    owner: StoredObject,
  ) {
    this.stored = this.owner = this.#basis = scope.secrets.learn(owner);
    this.id = controllerId(scope.operator, controller.name);
    this.finalizer = finalizerOf(scope.operator, controller.name);
    this.inventory = readInventory(owner, this.id);
    this.needsFinalizer = controller.finalize !== undefined;
    this.at = this.enter('validate', 'validate');
  }

  /** Notes work on the owner as a whole. */
  enter(syncer: string, phase: Phase): Whereabouts {
    return (this.at = { syncer, phase, object: describeObject(this.controller.kind, this.stored.metadata) });
  }

  /** Notes work on one object. */
  aim(target: Target): Target {
    return (this.at = target);
  }

  aimAtOwner(syncer: string): Target {
    return this.aim(targetOf(syncer, this.scope.store(), this.controller.kind, this.stored.metadata));
  }

  /** Takes a migrated owner as the one that this pass is about. */
  rebase(owner: StoredObject): void {
    this.stored = this.#basis = owner;
  }

  /** Whether the syncer of this key has said what it wants. One that no longer exists wants nothing. */
  isEvaluated(key: string): boolean {
    const step = this.controller.steps.find((candidate) => candidate.key === key);
    const result = step && this.results.get(step);
    const isSilent = !result || result.paused === true || (result.waiting !== undefined && result.output === undefined);
    return !step || this.stored.metadata.deletionTimestamp !== undefined || !isSilent;
  }

  pollAfter(delayMs: number): void {
    this.pollMs = Math.min(this.pollMs ?? Infinity, delayMs);
  }

  /** Makes sure that the owner cannot vanish before what comes next has been cleaned up. */
  async holdOwner(): Promise<void> {
    this.needsFinalizer = true;
    if (this.scope.isPreview || hasFinalizer(this.stored, this.finalizer)) return;
    const held = await this.#onOwner((target) =>
      setFinalizer(this.scope, target, this.stored, { finalizer: this.finalizer, present: true }),
    );
    if (!held || !hasFinalizer(held, this.finalizer)) throw new OwnerChanged();
    this.stored = held;
  }

  async releaseOwner(): Promise<void> {
    if (this.scope.isPreview || !hasFinalizer(this.stored, this.finalizer)) return;
    const target = this.aimAtOwner('finalizer');
    this.stored =
      (await setFinalizer(this.scope, target, this.stored, { finalizer: this.finalizer, present: false })) ??
      this.stored;
  }

  /** A cached owner can be behind, and nothing is deleted or brought back on its word alone. */
  async confirmOwner({ anew = false } = {}): Promise<void> {
    if (this.scope.isPreview || (this.#isConfirmed && !anew)) return;
    const live = await this.#onOwner((target) => read(this.scope, target, 'server'));
    const isSame = live?.metadata.resourceVersion === this.#basis.metadata.resourceVersion;
    if (!live || !(isSame || equal(meaningOf(live), meaningOf(this.#basis)))) throw new OwnerChanged();
    this.#isConfirmed = true;
  }

  /** A detour in the middle of a step, after which the step's own whereabouts hold again. */
  async #onOwner<T>(work: (target: Target) => Promise<T>): Promise<T> {
    const { at } = this;
    const result = await work(this.aimAtOwner(at.syncer));
    this.at = at;
    return result;
  }
}

function meaningOf({ metadata: { uid, labels, annotations, deletionTimestamp }, ...content }: StoredObject): unknown[] {
  return [content, uid, labels, annotations, deletionTimestamp];
}
