import type { KindInfo } from '../kinds/kind.js';
import type { Selector } from '../kinds/selector.js';
import type { Draft, KubeObject, Live, StoredObject } from '../kinds/wire.js';
import type { StoredDraft } from '../kinds/written.js';
import type { Logger } from '../support/logger.js';
import type { Operations } from './operations.js';
import type { Uses } from './reconciler.js';

export type Verb = 'owns' | 'applies' | 'patches' | 'reads' | 'lists' | 'deletes' | 'external';

/** One declared step. `Owner` is the owner kind's name, and `Output` is what the syncers that need it receive. */
export interface Syncer<Owner extends string = string, Output = unknown> {
  readonly verb: Verb;
  readonly owner: Owner;
  /** Carries the type. Never set. */
  readonly '~output'?: [Output];
}

/** Syncers by key. */
export type Syncers<Owner extends string = string> = Readonly<Record<string, Syncer<Owner>>>;

/** What each of the syncers gave. */
export type Outputs<Needs> = {
  readonly [K in keyof Needs]: Needs[K] extends Syncer<string, infer Output> ? Output : never;
} & {};

/** What every function of a syncer receives. */
export interface Context<Owner, Needs> {
  /** Validated, with its defaults. */
  readonly owner: Owner;
  readonly needs: Outputs<Needs>;
}

/** What a function that runs once for each item receives. */
export interface ItemContext<Owner, Needs, Item> extends Context<Owner, Needs> {
  /** The item from `each`. */
  readonly item: [Item] extends [never] ? WriteEachAboveThisFunction : Item;
}

/** The compiler types `item` from top to bottom. This name is for its errors. */
interface WriteEachAboveThisFunction {
  readonly '~noItem': true;
}

/** What `mutate` receives. */
export interface MutateContext<Owner, Needs, Item, T> extends ItemContext<Owner, Needs, Item> {
  /**
   * The stored object with its status, or `undefined` while it is being created. To set a field only on creation,
   * assign it: `merge` would remove it on the next run.
   */
  readonly current: Live<T> | undefined;
}

/** What code that may do I/O receives. */
export interface EffectContext {
  /** Aborts at the pass's deadline, and when this replica may no longer work. */
  readonly signal: AbortSignal;
  /** Masks the values of the Secrets that the pass has seen. */
  readonly log: Logger;
}

/** A syncer that holds back its dependents. */
export interface Waiting {
  readonly syncer: string;
  readonly reason: string;
}

/** What `ready` returns. With `waiting`, the owner's condition says why, and `againAfterMs` says when to look again. */
export type Readiness = boolean | { readonly waiting: string; readonly againAfterMs?: number | undefined };

interface StepSpec<O, N, When> {
  /** The syncers that must be done first. Their outputs arrive as `needs`. */
  needs?: N;
  /** When false, the syncer does nothing, what it made is pruned, and its dependents receive `undefined`. */
  when?: (context: Context<O, N>) => When;
  /** How many items are worked on at once. 1 by default. Outputs, events and plans keep the items' order. */
  concurrency?: number;
}

interface CommonSpec<O, N, Item, When> extends StepSpec<O, N, When> {
  /** Runs the syncer once for each item, in order, and gives a list of the outputs. Write it above the functions that use `item`. */
  each?: (context: Context<O, N>) => readonly Item[];
}

interface Placement<Context, Optional> {
  /** The owner's namespace by default. A syncer can reach another namespace only if it has this option. */
  namespace?: (context: Context) => string | undefined;
  /** One of the operator's `clusters`. The owner's cluster by default. */
  cluster?: string | ((context: Context) => string | undefined);
  /** Skips the syncer while the cluster does not serve the kind. It starts working when the CRD appears. */
  ifServed?: Optional;
}

interface PlacedSpec<O, N, Item, When, Optional>
  extends CommonSpec<O, N, Item, When>, Placement<ItemContext<O, N, Item>, Optional> {}

interface NamedSpec<O, T, N, Item, When, Optional, Name = string> extends PlacedSpec<O, N, Item, When, Optional> {
  name: (context: ItemContext<O, N, Item>) => Name;
  /** Until this holds, the syncers that need this one wait, and the owner is not `Ready`. See `isReady`. */
  ready?: (object: Live<T>, context: ItemContext<O, N, Item>) => Readiness;
}

/** What an edit in place returns. A bare `void` would allow a promise; the name is for the compiler's errors. */
export type NothingAndNotAsync = void | undefined;

interface Ignoring<Context> {
  /**
   * Fields that someone else takes over, such as `spec.replicas` or `webhooks[*].clientConfig.caBundle`. They are set
   * on creation, and afterwards stay as they are stored.
   */
  ignoreChanges?: readonly string[] | ((context: Context) => readonly string[]);
}

interface Once<Context, Value> {
  /**
   * Once the syncer has been ready for the string that this gives, it is not run or created again for that string,
   * also after a restart. Its dependents then receive `undefined`, unless its object still exists.
   */
  oncePer?: (context: Context) => Value;
}

/** What to do when the server refuses a change: report it, delete and create anew, or never change the object. */
export type ImmutablePolicy = 'fail' | 'recreate' | 'create-only';

/** How a syncer treats the children that it owns. */
interface Owning<O, N> {
  /** `fail` by default. Claims, volumes, namespaces and CRDs are never recreated. */
  immutable?: ImmutablePolicy;
  /** With `keep`, the object is never pruned and outlives its owner, as does the owner's Namespace or CRD that holds it. */
  deletion?: 'delete' | 'keep';
  /** Takes over an existing object that has no owner. Leave it off where a tenant chooses the name. */
  adopt?: boolean;
  /**
   * Lets the other items run when one fails, as for copies in many clusters. The failure holds back only this syncer's
   * dependents and its pruning, and the pass fails at its end.
   */
  independent?: boolean;
  /** While true, the object is left as it is. Dependents receive it, or wait if there is none. */
  paused?: (context: Context<O, N>) => boolean;
  /**
   * Deletes the syncer's unwanted children before it creates new ones. Use it when the two would clash over a host, a
   * port or a quota.
   */
  deleteBeforeCreate?: boolean;
}

/** The options of `owns`. */
export interface OwnsSpec<O, T, Blank, N, Item, When, Optional = boolean, Value = string>
  extends
    NamedSpec<O, T, N, Item, When, Optional>,
    Ignoring<ItemContext<O, N, Item>>,
    Owning<O, N>,
    Once<ItemContext<O, N, Item>, Value> {
  /** Edits the draft in place, synchronously and without I/O. It may run several times in a pass. */
  mutate: (draft: Draft<T, Blank>, context: MutateContext<O, N, Item, T>) => NothingAndNotAsync;
}

/** The options of `applies`. In `namespace`, `cluster`, `ready` and `ignoreChanges`, `item` is one of the objects. */
export interface AppliesSpec<O, N, When>
  extends
    StepSpec<O, N, When>,
    Placement<ItemContext<O, N, KubeObject>, boolean>,
    Owning<O, N>,
    Ignoring<ItemContext<O, N, KubeObject>> {
  /** The kinds that the objects may have. The watches and the RBAC follow from this list. */
  kinds: readonly KindInfo[];
  /** Leaves out the objects whose kind the cluster does not serve, and applies the rest. */
  ifServed?: boolean;
  /** The objects, such as those from `parseManifests`. Each is merged into what is stored, owned and pruned. */
  objects: (context: Context<O, N>) => readonly KubeObject[];
  /** The namespaces that an object may name beside the syncer's own. Any other is an error. */
  otherNamespaces?: (context: Context<O, N>) => readonly string[];
  /** Until this holds for every object, the syncers that need this one wait, and the owner is not `Ready`. */
  ready?: (object: Live<KubeObject>, context: ItemContext<O, N, KubeObject>) => Readiness;
}

interface Forbiddable<Skippable> {
  /** Skips the syncer if the operator is denied the kind. Its dependents receive `undefined`, and prune nothing. */
  ifPermitted?: Skippable;
}

/** The options of `patches`. */
export interface PatchesSpec<O, T, Blank, N, Item, When, Required, Skippable, Optional = boolean>
  extends NamedSpec<O, T, N, Item, When, Optional>, Ignoring<ItemContext<O, N, Item>>, Forbiddable<Skippable> {
  /** Edits the draft in place, synchronously and without I/O. It may run several times in a pass. */
  mutate: (
    draft: StoredDraft<T, Blank>,
    context: ItemContext<O, N, Item> & { readonly current: Live<T> },
  ) => NothingAndNotAsync;
  /** Waits for a missing object, which is skipped by default. */
  required?: Required;
}

/** The options of `reads`. A name of `undefined` reads nothing. */
export interface ReadsSpec<O, T, N, Item, When, Name, Required, Skippable, Optional = boolean>
  extends NamedSpec<O, T, N, Item, When, Optional, Name>, Forbiddable<Skippable> {
  /** With `false`, a missing object gives `undefined`. Dependents wait for it by default. */
  required?: Required;
  /** Reads from the namespace that the operator runs in, also if it is confined to others. For the operator's settings. */
  inOperatorNamespace?: boolean;
}

/** The options of `lists`. */
export interface ListsSpec<O, T, N, Item, When, Skippable, Optional = boolean>
  extends PlacedSpec<O, N, Item, When, Optional>, Forbiddable<Skippable> {
  /**
   * Labels, or a label selector. Without one, every object matches.
   *
   * @example
   * Website.lists(Pod, { selector: () => ({ matchExpressions: [{ key: 'tier', operator: 'In', values: ['web'] }] }) });
   */
  selector?: (context: ItemContext<O, N, Item>) => Selector;
  allNamespaces?: boolean;
  ready?: (objects: Live<T>[], context: ItemContext<O, N, Item>) => Readiness;
}

/** The options of `deletes`. */
export interface DeletesSpec<O, T, N, Item, When> extends PlacedSpec<O, N, Item, When, boolean> {
  name: (context: ItemContext<O, N, Item>) => string;
  /**
   * Decides, on the object itself, whether it is this owner's to delete; if not, it is left alone. Without this, the
   * owner must be the object's controller or its only owner, and any other object is an error.
   */
  isOurs?: (object: Live<T>, context: ItemContext<O, N, Item>) => boolean;
  /** Holds back dependents until the object is gone, and not just marked for deletion. */
  wait?: boolean;
  /**
   * For Pods: goes through the Eviction API, and waits while a disruption budget forbids it. With `wait`, one pod goes
   * in each pass, so that `needs` and `when` can check the workload's health in between.
   */
  evict?: boolean;
}

/** What an external syncer's `sync` receives. */
export interface ExternalContext<O, N, Item> extends ItemContext<O, N, Item>, EffectContext, Operations {
  /** Reports that something was changed, which records an event. */
  readonly changed: (message: string) => void;
}

/** What an external syncer's `cleanup` receives. */
export interface CleanupContext<O, Item> extends EffectContext, Operations {
  readonly owner: O;
  /** The items of `each` that are still wanted. Everything else of this owner's has to go. */
  readonly keep: readonly Item[];
}

/** The options of `external`. */
export interface ExternalSpec<O, N, Item, When, Output, Value = string>
  extends CommonSpec<O, N, Item, When>, Once<ItemContext<O, N, Item>, Value> {
  /** The kinds that `sync` and `cleanup` touch with their operations. Anything else is refused. */
  uses?: Uses;
  /** Says that `sync` changes nothing, so `plan` and `render` run it too. */
  readOnly?: boolean;
  /** Runs on every pass, so it must be idempotent. */
  sync: (context: ExternalContext<O, N, Item>) => Output | Promise<Output>;
  /** Runs when the owner is deleted, `when` turns false or `each` changes. It must be idempotent. */
  cleanup?: (context: CleanupContext<O, Item>) => void | Promise<void>;
  /** Until this holds, dependents wait and `sync` is run again every `pollMs`. */
  ready?: (output: NoInfer<Output>, context: ItemContext<O, N, Item>) => Readiness;
  /** 10 seconds by default. */
  pollMs?: number;
  /** Stands in for the output in `plan` and `render`, which run `sync` only if it is `readOnly`. Without either, dependents are left out. */
  preview?: (context: ItemContext<O, N, Item>) => NoInfer<Output>;
}

type AnyContext = ItemContext<StoredObject, Syncers, unknown>;
type AnyOptions = Omit<OwnsSpec<StoredObject, KubeObject, {}, Syncers, unknown, boolean>, 'name' | 'mutate' | 'ready'> &
  Omit<ListsSpec<StoredObject, KubeObject, Syncers, unknown, boolean, boolean>, 'ready'> &
  Omit<ExternalSpec<StoredObject, Syncers, unknown, boolean, unknown>, 'ready'>;

/** A syncer as the engine sees it: any verb's options, without the author's types. */
export interface Declaration extends Syncer, Partial<AnyOptions> {
  /** Absent for `applies` and `external`. */
  readonly kind?: KindInfo;
  readonly name?: (context: AnyContext) => unknown;
  readonly mutate?: (draft: KubeObject, context: AnyContext & { current: StoredObject | undefined }) => unknown;
  readonly ready?: (output: unknown, context: AnyContext) => unknown;
  readonly isOurs?: (object: StoredObject, context: AnyContext) => unknown;
  readonly required?: boolean;
  readonly wait?: boolean;
  readonly evict?: boolean;
  readonly inOperatorNamespace?: boolean;
  readonly kinds?: readonly KindInfo[];
  readonly objects?: (context: AnyContext) => unknown;
  readonly otherNamespaces?: (context: AnyContext) => unknown;
}

/** A declaration in its place in a controller. */
export interface Step {
  readonly key: string;
  readonly declaration: Declaration;
  /** By the names under which the declaration receives them. */
  readonly needs: ReadonlyMap<string, Step>;
}
