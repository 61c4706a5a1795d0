import type { Propagation } from '../../client/client.js';
import type { Step } from '../../dsl/syncer.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import type { Outcomes } from '../pass/outcome.js';
import type { Store } from '../stores/store.js';
import type { Target } from '../target.js';
import type { OwnershipAnnotation } from '../writes/ownership-annotation.js';

interface InCluster {
  readonly target: Target;
  readonly object: StoredObject;
  /** Whether the object is ours to delete. It is asked again for every version of the object that is read. */
  readonly proof: (object: StoredObject) => boolean;
}

/** A child that no step of this pass has asked for. */
export interface Unasked extends InCluster {
  readonly type: 'child';
  readonly annotation: OwnershipAnnotation;
  /** Whether it is in its owner's cluster. */
  readonly isLocal: boolean;
  /** The step that wants it now, if that keeps its children or belongs to another controller of the owner. */
  readonly heir?: Step | undefined;
  /** The steps of the owner's other controllers that have to be done, or to replace their pods, before it goes. */
  readonly awaitedPeers?: readonly Step[] | undefined;
  /** Set when its syncer is about to write, and has `deleteBeforeCreate`. */
  readonly isInTheWay?: boolean;
}

/** An object that a `deletes` syncer names. */
export interface NamedForDeletion extends InCluster {
  readonly type: 'named';
  readonly step: Step;
  readonly evict: boolean | undefined;
  /** Set when its step has not got as far as asking for the removal. */
  readonly isForeseen?: boolean;
}

/** An object that has to go so that another of its name can be created. */
export interface Replaced extends InCluster {
  readonly type: 'replaced';
  /** Absent for `createOrPatch`. */
  readonly step?: Step;
  readonly reason: string;
  readonly replacement?: KubeObject;
  /** Whether the replacement gets values from the old Secret that could not be made again. */
  readonly carriesValues?: boolean | undefined;
  /** The claims that the garbage collector would delete along with a StatefulSet or an object of a custom kind. */
  readonly ownedClaims?: readonly string[];
}

/** What an external syncer may have left, beyond the items to keep. */
export interface Leftovers {
  readonly type: 'external';
  readonly step: Step;
  readonly keep: readonly unknown[];
  readonly cleanUp: () => Promise<void>;
  /** Set when its step has not got as far as asking for the clean-up. */
  readonly isForeseen?: boolean;
}

/** Something that may have to be removed. */
export type Candidate = Unasked | NamedForDeletion | Replaced | Leftovers;

/** The children that a step may want, beyond those that it has synced in this pass. */
export interface Wishes {
  /** The kinds that it owns, by `groupKind`. */
  readonly kinds: ReadonlySet<string>;
  /** By `identify`, or `any` if that depends on an input that it lacks. */
  readonly objects: ReadonlySet<string> | 'any';
  /** Set when they are known only because a plan has assumed that a need is ready. */
  readonly areAssumed?: boolean;
}

/** A child that may exist, and that could not be looked up. */
export interface Unseen {
  readonly store: Store;
  /** By `identify`, with `*` for a name or a namespace that is not known. */
  readonly id: string;
}

/** All that a removal is decided on. */
export interface Situation {
  readonly owner?: KubeObject | undefined;
  readonly steps: readonly Step[];
  readonly outcomes: Outcomes;
  /** For every step that owns children. */
  readonly wishes: ReadonlyMap<Step, Wishes>;
  /** All the children that no step has asked for, since a Namespace or a CRD would take some of them along. */
  readonly children?: readonly Unasked[];
  /** Any of these may be kept. */
  readonly unseen?: readonly Unseen[];
  /** For an ordered teardown: the steps that still have a child which is not gone. */
  readonly lingering?: ReadonlySet<Step> | undefined;
  /** For an ordered teardown: the custom resources that are being deleted and are not gone yet. */
  readonly finalizing?: ReadonlySet<Unasked>;
  /** Why a removal that is otherwise due has to be left for later. */
  readonly objection?: (decision: Decision) => string | undefined;
}

/** What is to become of a candidate, and why. */
export type Verdict = { readonly reason: string } & (
  | {
      readonly action: 'remove';
      /** The steps that had to be done first. */
      readonly after: readonly Step[];
      readonly propagation?: Propagation;
    }
  | {
      /** It is removed once these steps are done. */
      readonly action: 'wait';
      readonly after: readonly Step[];
    }
  | {
      readonly action: 'keep';
      /** Set when it is not ours to remove, now or when the owner goes. */
      readonly forGood?: boolean;
      /** The steps that could not say whether they still want it. */
      readonly undecided?: readonly Step[];
      /** Set when the owner has to be told, since nothing else would. */
      readonly warns?: boolean;
      /** Set when it is unwanted, and stays only because of an objection. */
      readonly isPostponed?: boolean;
    }
);

export interface Decision {
  readonly candidate: Candidate;
  readonly verdict: Verdict;
}
