import { isAdmissionVerdict } from '../../client/scrub.js';
import { holdsData } from '../../dsl/check-placement.js';
import type { ImmutablePolicy } from '../../dsl/syncer.js';
import { isSecret } from '../../kinds/kind.js';
import { nameFault } from '../../kinds/names.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { ApiError, isApiError, KubeSyncerError } from '../../support/errors.js';
import { equal } from '../../support/json.js';
import type { Scope, Target } from '../scope.js';
import { converge, mutated, type Intent, type Outcome } from './converge.js';
import type { Ownership } from './ownership.js';
import { remove } from './remove.js';

export interface ChildIntent extends Pick<Intent, 'from' | 'beforeWrite' | 'settled'> {
  /** Absent for an object that has no owner. */
  readonly ownership: Ownership | undefined;
  readonly writer?: string | undefined;
  readonly mutate: (draft: KubeObject, current: StoredObject | undefined) => unknown;
  readonly immutable?: ImmutablePolicy | undefined;
  /** Runs before the delete that recreating takes. */
  readonly beforeDelete?: () => Promise<void>;
}

/** Creates or patches an object under its ownership and its policy for immutable changes. */
export async function syncChild(scope: Scope, target: Target, child: ChildIntent): Promise<Outcome> {
  const { ownership, immutable } = child;
  const ownerIsLeaving = ownership?.owner.metadata.deletionTimestamp !== undefined;
  const desire = (current: StoredObject | undefined, predecessor?: StoredObject): KubeObject | undefined => {
    if (current) ownership?.check(current);
    if (current ? current.metadata.deletionTimestamp : ownerIsLeaving) return undefined;
    const fault = current ? undefined : nameFault(target.kind, target.key.name);
    if (fault) throw new KubeSyncerError(`the name ${fault}`);
    const mutate = (draft: KubeObject): unknown => child.mutate(draft, current ?? predecessor);
    const start = current ?? (predecessor && carriedOver(predecessor));
    const desired =
      current && immutable === 'create-only'
        ? untouched(current)
        : mutated(scope, target, start, { writer: child.writer, mutate });
    // A new reference would undo an orphaning deletion.
    return ownership && !ownerIsLeaving ? ownership.apply(desired) : desired;
  };
  const write = async (intent: Intent): Promise<Outcome> => {
    const outcome = await converge(scope, target, intent);
    if (outcome.change) scope.changed(outcome.change, ownership?.owner);
    return outcome;
  };

  const { from, beforeWrite, settled } = child;
  try {
    return await write({ from, beforeWrite, settled, desire });
  } catch (error) {
    const old = target.attempt?.before;
    if (immutable !== 'recreate' || !old || !refusesChange(error, target)) throw error;
    const predecessor = isSecret(target.kind) ? old : undefined;
    const desireAnew: Intent['desire'] = (current) => desire(current, predecessor);
    const replacement = desireAnew(undefined);
    if (!replacement || !(await isAcceptedAsNew(target, replacement))) throw error;

    // A refusal can pass, as one caused by a faulty webhook does. Only one that outlasts the dry run is worth a delete.
    const retried = await write({ from: 'server', beforeWrite, desire }).catch((again: unknown) => {
      if (!refusesChange(again, target)) throw again;
    });
    if (retried) return retried;

    // It would linger until a later pass, which would know nothing of its values.
    const [finalizer] = predecessor?.metadata.finalizers ?? [];
    if (finalizer && !equal(desire(undefined)?.['data'], replacement['data'])) {
      const reason = `recreating it would lose its values while it has the finalizer ${finalizer}`;
      throw new KubeSyncerError(`the change was refused, and ${reason}`, { retryable: true });
    }

    await child.beforeDelete?.();
    // A built-in controller may write the status or an annotation meanwhile, which changes nothing about the refusal.
    const proof = (object: StoredObject): boolean => {
      ownership?.check(object);
      return equal(contentOf(object), contentOf(old));
    };
    await remove(scope, target, old, { proof, owner: ownership?.owner });
    return write({ from: 'server', beforeWrite, desire: desireAnew });
  }
}

function contentOf({ metadata, status, ...content }: StoredObject): object {
  return content;
}

function untouched({ metadata, ...content }: StoredObject): KubeObject {
  const { labels, annotations } = metadata;
  return { ...content, metadata: { ...metadata, labels: { ...labels }, annotations: { ...annotations } } };
}

/** Only the refusal of a field counts. An unreadable patch is a mistake, and a policy's veto must not be got round. */
function refusesChange(error: unknown, { phase, kind }: Target): boolean {
  if (phase !== 'patch' || holdsData(kind) || !isApiError(error, 422) || isAdmissionVerdict(error.message))
    return false;
  return error.causes.some(({ field }) => field !== undefined && field !== '' && field !== 'patch');
}

/** A replaced Secret starts as the old one, so that generated passwords stay and keys that are no longer merged go. */
function carriedOver({ metadata: { name, namespace, labels, annotations }, ...content }: StoredObject): KubeObject {
  return { ...content, metadata: { name, namespace, labels, annotations } };
}

/** A plain mistake is refused just as an immutable change is. Only a valid object gets as far as "already exists". */
async function isAcceptedAsNew({ store, kind }: Target, replacement: KubeObject): Promise<boolean> {
  try {
    await store.create(kind, replacement, { dryRun: true });
    return true;
  } catch (error) {
    if (!isApiError(error, 400, 403, 409, 422)) throw error;
    return error.code === 409;
  }
}

export function isNamespaceTerminating(error: unknown): boolean {
  return error instanceof ApiError && error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
}
