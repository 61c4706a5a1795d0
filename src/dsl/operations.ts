import type { KindInfo, KindRef } from '../kinds/kind.js';
import type { Selector } from '../kinds/selector.js';
import type { Draft, Live } from '../kinds/wire.js';
import type { PatchOperation } from '../patch/diff.js';
import type { ImmutablePolicy, NothingAndNotAsync } from './syncer.js';

/** A declared kind, or `{ apiVersion, kind }` for one whose plural and scope the server is asked for. */
export type KindLike<T = Record<string, unknown>, Blank = {}> = KindRef & Partial<KindInfo<T, Blank>>;

/** Names an object. Any stored object serves, a client-node model too. With a uid, a namesake does not count. */
export interface ObjectRef {
  readonly apiVersion?: string | undefined;
  readonly kind?: string | undefined;
  readonly metadata?:
    | {
        readonly name?: string | undefined;
        readonly namespace?: string | undefined;
        readonly uid?: string | undefined;
        readonly resourceVersion?: string | undefined;
      }
    | undefined;
}

// A draft of a status may be empty, whatever the schema requires of a finished one.
type StatusFields<T> = 'status' extends keyof T ? NonNullable<T['status']> : unknown;

/** What a status hook edits. */
export type StatusDraft<T> = unknown extends StatusFields<T> ? Record<string, unknown> : Partial<StatusFields<T>>;

/** Chooses a cluster. */
export interface InCluster {
  /** One of the named clusters. The controller's or engine's own by default. */
  readonly cluster?: string | undefined;
}

/** The options of `get` and `list`. */
export interface ReadOptions extends InCluster {
  readonly namespace?: string | undefined;
  /** Asks the server even where there is a cache. */
  readonly fresh?: boolean;
}

/** The options of `createOrPatch`. */
export interface CreateOrPatchOptions<T, Blank> extends InCluster {
  readonly name: string;
  /** The owner's by default; without an owner, the kubeconfig's. */
  readonly namespace?: string | undefined;
  /** Becomes the object's controller, and receives the events. It needs `apiVersion`, `kind` and a uid. */
  readonly owner?: ObjectRef | undefined;
  /** Edits the draft in place, synchronously and without I/O. It may run several times. */
  readonly mutate: (draft: Draft<T, Blank>, context: { readonly current: Live<T> | undefined }) => NothingAndNotAsync;
  /** Names the events, and tells this call's merged fields from another's on the same object. The kind by default. */
  readonly key?: string;
  /** Takes over an existing object that has no owner. */
  readonly adopt?: boolean;
  readonly immutable?: ImmutablePolicy;
}

/** What a write did. */
export interface WriteResult<T> {
  /** The server's answer decides: a patch that changed nothing is `unchanged`. */
  readonly operation: 'created' | 'updated' | 'unchanged';
  readonly object: Live<T>;
  /** The operations of an update, with Secret values masked. */
  readonly patch: readonly PatchOperation[];
  /** Set when nothing was created because the owner is being deleted. `object` is then the unsaved draft. */
  readonly skipped?: true;
}

/** An event to record. */
export interface EventInput {
  /** `Normal` by default. */
  readonly type?: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** Single reads and writes. An engine has them, and so has the context of a `reconcile` function. */
export interface Operations {
  /** Reads one object, or gives `undefined`. */
  readonly get: <T = Record<string, unknown>>(
    kind: KindLike<T, unknown>,
    options: ReadOptions & { readonly name: string },
  ) => Promise<Live<T> | undefined>;
  /** Reads the matching objects, of all namespaces unless one is given. */
  readonly list: <T = Record<string, unknown>>(
    kind: KindLike<T, unknown>,
    options?: ReadOptions & { readonly selector?: Selector },
  ) => Promise<Live<T>[]>;
  /** Reads, mutates and diffs, then creates, patches or sends nothing. Conflicts are retried. */
  readonly createOrPatch: <T = Record<string, unknown>, Blank = {}>(
    kind: KindLike<T, Blank>,
    options: CreateOrPatchOptions<NoInfer<T>, NoInfer<Blank>>,
  ) => Promise<WriteResult<T>>;
  /**
   * Edits an object, reading it again on a conflict. Gives `undefined` if it is gone. With a `key`, what an earlier
   * call with that key merged and this one does not is removed.
   */
  readonly patch: <T = Record<string, unknown>, Blank = {}>(
    kind: KindLike<T, Blank>,
    object: ObjectRef,
    mutate: (
      draft: Draft<NoInfer<T>, NoInfer<Blank>>,
      context: { readonly current: Live<NoInfer<T>> },
    ) => NothingAndNotAsync,
    options?: InCluster & { readonly key?: string },
  ) => Promise<WriteResult<T> | undefined>;
  /** Edits an object's status, through the subresource where there is one. Gives `undefined` if it is gone. */
  readonly patchStatus: <T = Record<string, unknown>>(
    kind: KindLike<T, unknown>,
    object: ObjectRef,
    mutate: (status: StatusDraft<NoInfer<T>>, context: { readonly current: Live<NoInfer<T>> }) => NothingAndNotAsync,
    options?: InCluster,
  ) => Promise<WriteResult<T> | undefined>;
  /**
   * Deletes this very object, by its uid; with `unchanged`, only in this very version. Gives `false` if it was gone,
   * replaced or changed.
   */
  readonly delete: (
    kind: KindRef,
    object: ObjectRef,
    options?: InCluster & { readonly unchanged?: boolean },
  ) => Promise<boolean>;
  /** Records an event on an object, in the background. */
  readonly event: (object: ObjectRef, event: EventInput) => void;
}
