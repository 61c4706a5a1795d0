import type { Condition } from '../kinds/conditions.js';
import type { KindInfo } from '../kinds/kind.js';
import type { KubeObject, Live, StoredObject } from '../kinds/wire.js';
import type { StoredDraft } from '../kinds/written.js';
import type { Fault, KubeSyncerError } from '../support/errors.js';
import { isObject } from '../support/json.js';
import { checkDeclaration, rejectFaults } from './check-declaration.js';
import { usesFaults } from './check-placement.js';
import type { AnyConversion } from './conversion.js';
import { orderSteps } from './graph.js';
import type { Operations, StatusDraft } from './operations.js';
import type { EventFilters, ReconcilerSpec, Use, Uses } from './reconciler.js';
import type { EffectContext, NothingAndNotAsync, Outputs, Step, Syncers, Waiting } from './syncer.js';

/** How failed passes are retried. */
export interface RetryOptions {
  /** The first delay, which doubles with each failure. 50 ms by default. */
  readonly baseMs?: number;
  /** The longest delay. 5 minutes by default. */
  readonly maxMs?: number;
  /** How many retries a key gets before it waits for a change. No limit by default. */
  readonly limit?: number;
  /** Also retries the errors that normally wait for a change, such as a `TerminalError` or an invalid request. */
  readonly always?: boolean;
}

/** The options that every controller has. */
export interface ControllerOptions {
  /** The kind in lower case by default. It is part of what is stored in the cluster, so keep it once released. */
  readonly name?: string;
  /** The named cluster that holds the owners. The operator's own by default. */
  readonly cluster?: string;
  /** How many keys are worked on at once. The manager's `workers` by default. */
  readonly workers?: number;
  readonly retry?: RetryOptions;
  /** How often every object is queued anyway; 0 is never. By default 10 minutes with syncers, and never without. */
  readonly resyncMs?: number;
  /** The deadline of one pass. 2 minutes by default. */
  readonly timeoutMs?: number;
  /** The finalizers of an operator that this one takes over from. They are removed, also from an owner that is being deleted. */
  readonly retiredFinalizers?: readonly string[];
}

/** What the `status` hook receives. */
export interface StatusContext<T, N> {
  readonly owner: Live<T>;
  /** The outputs of the syncers that ran, ready or not. After a failure, any may be missing. */
  readonly synced: Partial<Outputs<N>>;
}

/** How the pass has gone. The `status` hook receives this too. */
export interface PassSummary {
  /** Why the pass failed, if it did. It is a `SyncError`, with Secret values masked. */
  readonly error: (KubeSyncerError & { readonly syncer: string }) | undefined;
  /** The syncers that are not ready, and why. */
  readonly waiting: readonly Waiting[];
  /** The operator's clock, in milliseconds since the epoch. */
  readonly now: number;
}

/** The engine adds `conditions` to a CRD whose schema lacks them. */
type WithConditions<Status> = 'conditions' extends keyof Status ? Status : Status & { conditions?: Condition[] };

/** What the `validate` hook receives. */
export interface ValidateContext<T> {
  /** The stored owner, while `admission` checks an update of it. Otherwise `undefined`. */
  readonly old: Live<T> | undefined;
}

/** The options of a controller that is made of syncers. */
export interface SyncersSpec<T, Blank, N> extends Pick<EventFilters<T>, 'selector' | 'filter'> {
  /** Applied in this order, each after its needs. The keys name events, conditions and metrics. */
  readonly syncers: N;
  /** Rewrites old forms of the owner. The result is saved. */
  readonly migrate?: (owner: StoredDraft<T, Blank>) => NothingAndNotAsync;
  /** Fills in what the schema's defaults cannot. The result is not saved. */
  readonly defaults?: (owner: StoredDraft<T, Blank>) => NothingAndNotAsync;
  /** Rules beyond the schema. With any fault, the owner is `Stalled` and nothing is written for it. */
  readonly validate?: (owner: Live<T>, context: ValidateContext<T>) => readonly Fault[];
  /** Makes the API server ask `validate` before it stores an owner, and refuse one that has faults. */
  readonly admission?: boolean;
  /** While true, no syncer runs and nothing is pruned. */
  readonly paused?: (owner: Live<T>) => boolean;
  /** Edits a draft of the status. It also runs after a syncer has failed, but not for an invalid or deleted owner. */
  readonly status?: (
    status: WithConditions<StatusDraft<T>>,
    context: StatusContext<T, N> & PassSummary,
  ) => NothingAndNotAsync;
  /** Runs when the owner is being deleted, which a finalizer holds until this succeeds. It may do I/O. */
  readonly finalize?: (context: EffectContext & Operations & { readonly owner: Live<T> }) => void | Promise<void>;
  /** The kinds that `finalize` touches with its operations. Anything else is refused. */
  readonly uses?: Uses;
  /** With `ordered`, a deleted owner's children go in the reverse order of their needs, each after its dependents are gone. */
  readonly teardown?: 'ordered';
  /** How many syncers whose needs are done run at once for one owner. 1 by default. */
  readonly concurrency?: number;
  /** With `summary`, a pass records one event for all of its changes. Each warning is still an event of its own. */
  readonly events?: 'each' | 'summary';
  /** Kinds that an earlier version owned and this one does not, so that what is left of them can be pruned. */
  readonly retired?: readonly Use[];
  /** With `false`, the conditions and `observedGeneration` are left to another writer. */
  readonly conditions?: boolean;
}

/** A controller, to be listed in an operator or passed to an engine. */
export interface Controller {
  readonly type: 'syncers' | 'reconcile';
  readonly name: string;
  readonly kind: KindInfo;
}

interface Defined extends Controller, Omit<ControllerOptions, 'name'> {}

/** A controller of syncers as the engine sees it, without the author's types. */
export interface SyncController extends Defined, Omit<SyncersSpec<KubeObject, {}, Syncers>, 'syncers'> {
  readonly type: 'syncers';
  readonly steps: readonly Step[];
  /** The operator's other controllers of syncers for this kind, which may take over its children. */
  readonly peers?: readonly SyncController[];
  /** The operator's conversions of this kind, since a peer may declare another version of it. */
  readonly conversions?: readonly AnyConversion[];
}

/** A plain controller as the runtime sees it, without the author's types. */
export interface PlainController extends Defined, ReconcilerSpec<StoredObject> {
  readonly type: 'reconcile';
}

export type AnyController = SyncController | PlainController;

/** The options of `defineController`: either `syncers` or `reconcile`, with what belongs to that. */
export interface ControllerSpec<T, Blank, N>
  extends
    ControllerOptions,
    Partial<Omit<SyncersSpec<T, Blank, N>, 'finalize' | 'uses'>>,
    Partial<Omit<ReconcilerSpec<T>, 'finalize'>> {
  /**
   * Runs when the owner is being deleted, which a finalizer holds until this succeeds. It may do I/O, and in a plain
   * controller it takes the place of `reconcile`.
   */
  readonly finalize?: (context: FinalizeContext<T, N>) => void | Promise<void>;
}

type FinalizeContext<T, N> = Parameters<
  NonNullable<([N] extends [never] ? ReconcilerSpec<T> : SyncersSpec<T, {}, N>)['finalize']>
>[0];

/**
 * Declares how the objects of one kind are kept in sync: by `syncers`, or by a plain `reconcile` function.
 *
 * @example
 * const settings = Website.owns(ConfigMap, { name: ({ owner }) => owner.metadata.name, mutate() {} });
 * const websites = defineController(Website, {
 *   syncers: { settings },
 *   validate: ({ spec }) => (spec.image.endsWith(':latest') ? [{ path: ['spec', 'image'], message: 'needs a fixed tag' }] : []),
 * });
 */
// One signature and not two overloads, so that a mistake gives one short compiler error.
export function defineController<T, Blank, Name extends string, N extends Syncers<NoInfer<Name>> = never>(
  kind: KindInfo<T, Blank, Name>,
  options: ControllerSpec<NoInfer<T>, NoInfer<Blank>, N>,
): Controller {
  const subject = `defineController(${String((kind as KindInfo | undefined)?.kind)})`;
  const plain = isObject(options) && 'reconcile' in options;
  checkDeclaration(subject, plain ? 'reconciler' : 'controller', options, { kind: kind ?? null });
  rejectFaults(subject, usesFaults(options.uses));
  const { syncers, ...rest } = options;
  const common = { ...rest, kind, name: options.name ?? kind.kind.toLowerCase() };
  if (!plain) return { ...common, type: 'syncers', steps: orderSteps(subject, kind.kind, syncers ?? {}) } as Controller;

  if (options.key && options.finalize)
    rejectFaults(subject, [
      { path: ['finalize'], message: 'needs a key for each object, so it cannot be given with key' },
    ]);
  return { ...common, type: 'reconcile' };
}

/** Opens up what the public type hides. */
export function internals(controller: Controller): AnyController {
  return controller as AnyController;
}

/** Whether the engine keeps its inventory in the owner's status. A built-in kind's status has no room for it. */
export function keepsInventory(controller: AnyController): boolean {
  return controller.type === 'syncers' && !controller.kind.builtin;
}

export function keepsConditions(controller: AnyController): boolean {
  return controller.type === 'syncers' && keepsInventory(controller) && controller.conditions !== false;
}
