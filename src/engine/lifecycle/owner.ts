import pLimit from 'p-limit';
import type { AnyController } from '../../dsl/controller.js';
import { shortName } from '../../kinds/names.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { reservedPrefix } from '../../patch/draft.js';
import { equal } from '../../support/json.js';
import { passesFilter } from '../owner-filter.js';
import { noRestraint } from '../restraint.js';
import type { Scope } from '../scope.js';
import { targetOf, type Target } from '../target.js';
import { converge, read } from '../writes/converge.js';
import {
  progressAnnotation,
  readProgress,
  versionAnnotation,
  withoutProgress,
  withProgress,
  type Progress,
} from './progress.js';

/** Thrown when the owner has changed under a pass that was about to act on its old form. */
export class OwnerChanged extends Error {}

/** Tells the controllers of all operators apart, in finalizers and inventories. */
export function controllerId(operator: string, controller: string): string {
  return shortName(`${operator}.${controller}`, 63);
}

export function finalizerOf(operator: string, controller: string): string {
  return reservedPrefix + controllerId(operator, controller);
}

export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/** The owner during one pass. Every write to its metadata goes through here, one at a time. */
export class OwnerHandle {
  /** The owner as last read or written. */
  stored: StoredObject;
  readonly id: string;
  readonly #finalizer: string;
  /** The record of versions by which a rollout decided what this pass may delete. */
  readonly #versionRecord: string | undefined;
  readonly #inTurn = pLimit(1);
  /** The owner that the pass draws its conclusions from. */
  #basis: StoredObject;
  #confirmation: Promise<void> | undefined;

  constructor(
    private readonly scope: Scope,
    readonly controller: AnyController,
    owner: StoredObject,
  ) {
    this.stored = this.#basis = scope.secrets.learnSubject(owner);
    this.id = controllerId(scope.operator, controller.name);
    this.#finalizer = finalizerOf(scope.operator, controller.name);
    this.#versionRecord = this.#versionRecordOf(owner);
  }

  get isLeaving(): boolean {
    return this.#basis.metadata.deletionTimestamp !== undefined;
  }

  get isHeld(): boolean {
    return hasFinalizer(this.stored, this.#finalizer);
  }

  /** Whether the owner has our finalizer, or one of an operator that we have taken over from. */
  get awaitsCleanUp(): boolean {
    return this.isHeld || this.#retired.length > 0;
  }

  /** During a gradual takeover, an owner that the filter leaves out is still the other operator's to clean up. */
  get #retired(): readonly string[] {
    const present = this.controller.retiredFinalizers?.filter((name) => hasFinalizer(this.stored, name)) ?? [];
    return present.length > 0 && passesFilter(this.controller, this.stored) ? present : [];
  }

  get progress(): Progress {
    return readProgress(this.stored, this.id);
  }

  target(syncer: string): Target {
    return targetOf(syncer, this.scope.store(), this.controller.kind, this.stored.metadata);
  }

  /** Takes a migrated owner as the one that this pass is about. */
  rebase(owner: StoredObject): void {
    this.stored = this.#basis = owner;
  }

  /** Adds the finalizer, so that the owner cannot vanish before what comes next has been cleaned up. */
  async hold(syncer: string): Promise<void> {
    if (this.isHeld) return;
    await this.#edit(syncer, (owner) => {
      const { finalizers = [], deletionTimestamp } = owner.metadata;
      if (deletionTimestamp) throw new OwnerChanged();
      return withFinalizers(owner, [...new Set([...finalizers, this.#finalizer])]);
    });
    if (!this.isHeld) throw new OwnerChanged();
  }

  /** Removes the retired finalizers, and ours unless it is still needed. Other finalizers stay. */
  async release({ isNeeded }: { isNeeded: boolean }): Promise<void> {
    const released = [...this.#retired, ...(isNeeded ? [] : [this.#finalizer])];
    if (!released.some((name) => hasFinalizer(this.stored, name))) return;
    // Add ours when a retired one is removed. Otherwise the owner could go before a waiting syncer has cleaned up.
    if (isNeeded) await this.hold('finalizer');
    await this.#edit('finalizer', (owner) => {
      const left = withFinalizers(owner, owner.metadata.finalizers?.filter((name) => !released.includes(name)) ?? []);
      // Without a finalizer there is nothing to clean up, so the record of clean-ups has no use.
      return isNeeded ? left : withProgress(left, this.id, ({ done }) => ({ done, cleaned: [] }));
    });
  }

  /** Changes what the owner remembers of external clean-ups and of `oncePer`. */
  async remember(syncer: string, change: (progress: Progress) => Progress, scope = this.scope): Promise<void> {
    if (equal(change(this.progress), this.progress)) return;
    if (!(await this.#edit(syncer, (owner) => withProgress(owner, this.id, change), scope))) throw new OwnerChanged();
  }

  /** Records work of `oncePer`. It has been done, so this is written even if the owner has been held meanwhile. */
  rememberDone(syncer: string, hash: string): Promise<void> {
    const add = ({ done, cleaned }: Progress): Progress => ({ cleaned, done: [...new Set([...done, hash])] });
    return this.remember(syncer, add, this.scope.under(noRestraint));
  }

  /** A cached owner can be out of date. So before anything is deleted or brought back, the server is asked. */
  confirm(syncer: string, { anew = false } = {}): Promise<void> {
    if (anew) this.#confirmation = undefined;
    return (this.#confirmation ??= this.#inTurn(async () => {
      const live = await read(this.scope, this.target(syncer), 'server');
      const progressOf = ({ metadata }: StoredObject): unknown => metadata.annotations?.[progressAnnotation(this.id)];
      if (!live || progressOf(live) !== progressOf(this.stored) || !equal(meaningOf(live), meaningOf(this.#basis)))
        throw new OwnerChanged();
      if (this.#versionRecordOf(live) !== this.#versionRecord) throw new OwnerChanged();
    }));
  }

  #versionRecordOf({ metadata }: StoredObject): string | undefined {
    return metadata.annotations?.[versionAnnotation(this.id)];
  }

  /** The author's code can run for long, so what was confirmed before it has to be asked again. */
  forgetConfirmation(): void {
    this.#confirmation = undefined;
  }

  /** Tells whether the owner was still there. Another object of the same name is left alone. */
  #edit(syncer: string, edit: (owner: StoredObject) => KubeObject, scope = this.scope): Promise<boolean> {
    const isSame = (current: StoredObject | undefined): current is StoredObject =>
      current?.metadata.uid === this.#basis.metadata.uid;
    return this.#inTurn(async () => {
      const desire = (current: StoredObject | undefined): KubeObject | undefined =>
        isSame(current) ? edit(current) : undefined;
      const { object } = await converge(scope, this.target(syncer), { from: this.stored, desire });
      if (isSame(object)) this.stored = object;
      return isSame(object);
    });
  }
}

function withFinalizers(owner: KubeObject, finalizers: string[]): KubeObject {
  return { ...owner, metadata: { ...owner.metadata, finalizers } };
}

/** All of an owner that a syncer may draw a conclusion from. */
function meaningOf(owner: StoredObject): unknown[] {
  const { metadata, ...content } = withoutProgress(owner);
  return [content, metadata.uid, metadata.labels, metadata.annotations, metadata.deletionTimestamp];
}
