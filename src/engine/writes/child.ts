import type { ImmutablePolicy } from '../../dsl/syncer.js';
import { nameFault } from '../../kinds/names.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { deletedFields } from '../../patch/deleted-fields.js';
import { staysHeadless } from '../../patch/rewrites.js';
import { KubeSyncerError, messageOf } from '../../support/errors.js';
import { formatPath } from '../../support/json.js';
import { during, Failure } from '../failure.js';
import type { Scope } from '../scope.js';
import type { Target } from '../target.js';
import { learnRewrites, rememberRewrites, sparingAdmitted } from './admitted.js';
import { converge, mutated, objectThatRefusesChange, type Intent, type Written } from './converge.js';
import type { Ownership } from './ownership.js';
import { recreate, tryCreating, type Recreation, type Trial } from './recreate.js';
import { keepIfWithheld } from './retie.js';
import { SettledDiff } from './settled.js';
import { heldIfCreated, ignoredChange, unmetBy, warnOfUnmet } from './unmet.js';

export interface ChildIntent extends Pick<Intent, 'from' | 'beforeWrite' | 'settled'>, Pick<Recreation, 'remove'> {
  /** Absent for an object that has no owner. */
  readonly ownership: Ownership | undefined;
  readonly writer?: string | undefined;
  readonly mutate: (draft: KubeObject, current: StoredObject | undefined) => unknown;
  readonly immutable?: ImmutablePolicy | undefined;
  readonly ignoreChanges?: readonly string[] | undefined;
  /** Throws if the server no longer has the owner as we know it. */
  readonly confirmOwner: () => Promise<void>;
}

/** Creates or patches an object under its ownership and its policy for immutable changes. */
export function syncChild(scope: Scope, target: Target, child: ChildIntent): Promise<Written> {
  return new ChildSync(scope, target, child).run();
}

class ChildSync {
  readonly #ownerIsLeaving: boolean;

  constructor(
    private readonly scope: Scope,
    private readonly target: Target,
    private readonly child: ChildIntent,
  ) {
    this.#ownerIsLeaving = child.ownership?.owner.metadata.deletionTimestamp !== undefined;
  }

  async run(): Promise<Written> {
    const { immutable, remove, ownership } = this.child;
    try {
      return await this.#createOrPatch();
    } catch (error) {
      if (immutable !== 'recreate') throw withWayOut(error);
      return recreate(this.scope, this.target, error, { desire: this.#desire, write: this.#write, remove, ownership });
    }
  }

  async #createOrPatch(): Promise<Written> {
    const { from, settled } = this.child;
    try {
      return await this.#write({ from, settled, desire: this.#desire });
    } catch (error) {
      // After a restart, the refused change may be no more than the undoing of a value that admission rewrote.
      const stored = objectThatRefusesChange(error);
      const trial = stored && (await this.#tryCreating());
      if (!trial || !learnRewrites(this.scope, this.target, stored, trial)) throw error;
      return this.#write({ from: stored, desire: this.#desire });
    }
  }

  readonly #desire: Recreation['desire'] = (current, predecessor) => {
    const { scope, target, child } = this;
    const { ownership, immutable, writer, ignoreChanges } = child;
    if (current) ownership?.check(current);
    if (current ? current.metadata.deletionTimestamp : this.#ownerIsLeaving) return undefined;
    const fault = current ? undefined : nameFault(target.kind, target.key.name);
    if (fault) throw new KubeSyncerError(`the name ${fault}`);
    const mutate = (draft: KubeObject): unknown => child.mutate(draft, current ?? predecessor);
    const start = current ?? (predecessor && carriedOver(predecessor));
    const desired =
      current && immutable === 'create-only'
        ? untouched(current)
        : mutated(scope, target, start, { writer, mutate, ignoreChanges });
    // A new reference would undo an orphaning deletion.
    return ownership && !this.#ownerIsLeaving ? ownership.apply(desired) : desired;
  };

  readonly #write: Recreation['write'] = async (intent) => {
    const { scope, target, child } = this;
    const written = await converge(scope, target, { spare: this.#spare, beforeWrite: this.#beforeWrite, ...intent });
    if (written.change) scope.changed(written.change, child.ownership?.owner);
    await this.#checkEffect(written);
    rememberRewrites(scope, target, written);
    return keepIfWithheld(scope, target, child.ownership, written);
  };

  readonly #spare: Intent['spare'] = async (current, desired) => {
    const { scope, target, child } = this;
    if (staysHeadless(current, desired)) throw ignoredChange(target, current, desired, ['spec.clusterIP']);
    if (child.immutable === 'create-only') return desired;
    const mutate = (draft: KubeObject): unknown => child.mutate(scope.secrets.learn(draft), current);
    return sparingAdmitted(scope, target, current, desired, () =>
      during(target, 'mutate', () => deletedFields(current, { kind: target.kind, mutate })),
    );
  };

  readonly #beforeWrite: Intent['beforeWrite'] = async (current, losesData) => {
    const { child } = this;
    // An orphaning delete of the owner takes the reference off. Putting it back would get the child collected.
    if (current && !this.#ownerIsLeaving && child.ownership?.mayBeOrphan(current)) await child.confirmOwner();
    await child.beforeWrite?.(current, losesData);
  };

  /** Throws if the server ignored a change that a new object would have, and warns of any other that it ignored. */
  async #checkEffect(written: Written): Promise<void> {
    const { scope, target, child } = this;
    const { object, exchange } = written;
    const unmet = unmetBy(written, target);
    if (unmet.length > 0 && object && exchange?.before) {
      try {
        const trial = await this.#tryCreating();
        const fields = trial ? heldIfCreated(target, unmet, object, trial).map(({ path }) => formatPath(path)) : [];
        if (fields.length > 0) throw ignoredChange(target, object, exchange.desired, fields);
      } catch (error) {
        // Otherwise the next pass would find the write settled, and call it a success.
        new SettledDiff(scope, target).forget();
        throw error;
      }
    }
    warnOfUnmet(scope, target, unmet, child.ownership?.owner);
  }

  async #tryCreating(): Promise<Trial | undefined> {
    let object: KubeObject | undefined;
    try {
      object = this.#desire(undefined);
    } catch {
      // A `mutate` may work only on an object that exists. Then there is nothing to learn from a new one.
    }
    return object && tryCreating(this.target, object);
  }
}

/** A plain mistake is refused with the same code as an immutable change, so only the server's words tell them apart. */
function withWayOut(error: unknown): unknown {
  if (!(error instanceof Failure) || !objectThatRefusesChange(error)) return error;
  return /field is immutable|updates to statefulset spec/.test(messageOf(error.cause))
    ? error.advise("leave that field as it is, or set immutable: 'recreate' to replace the object")
    : error;
}

function untouched({ metadata, ...content }: StoredObject): KubeObject {
  const { labels, annotations } = metadata;
  return { ...content, metadata: { ...metadata, labels: { ...labels }, annotations: { ...annotations } } };
}

/** The start of a replacement. It has the old record of merged fields, so that those which are no longer merged go. */
function carriedOver({ metadata, status, ...content }: StoredObject): KubeObject {
  const { name, namespace, labels, annotations } = metadata;
  return { ...content, metadata: { name, namespace, labels, annotations } };
}
