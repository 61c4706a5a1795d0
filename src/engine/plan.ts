import { accessOf } from '../dsl/access.js';
import { groupKind, type KindRef } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { diff, type PatchOperation } from '../patch/diff.js';
import { withoutDefaults, withRemovedKept, withReplacedSecretsMasked } from '../patch/shown-diff.js';
import { equal, valueAt } from '../support/json.js';
import type { Pass } from './pass/pass.js';
import { waitingOf, type Waiting } from './pass/report.js';
import { awaitedBy } from './pass/steps.js';
import type { Change, Target } from './scope.js';

/** One write that a pass would make. Secret values are masked throughout. */
export interface PlannedChange {
  readonly syncer: string;
  readonly action: 'create' | 'patch' | 'delete';
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  /** Set for a cluster other than the owner's. */
  readonly cluster?: string | undefined;
  /** Without status and the server's bookkeeping. Absent for a create. */
  readonly before?: KubeObject | undefined;
  /** Likewise, and without the defaults that the server would add. Absent for a delete. */
  readonly after?: KubeObject | undefined;
  /** From `before` to `after`, for a patch. */
  readonly patch: readonly PatchOperation[];
  /** Whether running pods would be replaced or stopped. */
  readonly restarts: boolean;
  /** The server's reason, if it would refuse the write. */
  readonly refused?: string | undefined;
  /** The syncers that must become ready, or no longer be refused, before the write is made. */
  readonly awaits: readonly string[];
  /** Why the running operator may not make the write, although this plan could. */
  readonly warning?: string | undefined;
}

/** What syncing an owner would do. */
export interface Plan {
  /** In the order of writing. */
  readonly changes: readonly PlannedChange[];
  /** The syncers that are not ready, or whose outcome cannot be known. */
  readonly waiting: readonly Waiting[];
  /** The syncers that were left out because one of their needs cannot be had. */
  readonly unplanned: readonly string[];
}

export function planOf(pass: Pass): Plan {
  const changes = pass.scope.changes.map((change) => describe(pass, change.target, change));
  // From the last, so that the earlier positions stay true.
  for (const { target, error, position } of pass.refusals.toReversed()) {
    const { before, sent } = target.attempt ?? {};
    // With no answer to go by, what the patch would remove cannot be told from defaults that the server would restore.
    const after = before && sent ? (withRemovedKept(sent, before) as KubeObject) : sent;
    const blocked = changes
      .splice(position)
      .map((change) => ({ ...change, awaits: [...new Set([target.syncer, ...change.awaits])] }));
    changes.push(
      { ...describe(pass, target, { before, sent: after, after }), restarts: false, refused: error.message },
      ...blocked,
    );
  }
  return {
    changes,
    waiting: waitingOf(pass),
    unplanned: pass.controller.steps.filter((step) => !pass.results.has(step)).map(({ key }) => key),
  };
}

function describe(
  pass: Pass,
  { syncer, kind, key, store }: Target,
  change: Pick<Change, 'before' | 'sent'> & { after?: KubeObject | undefined },
): PlannedChange {
  const { secrets } = pass.scope;
  const old = change.before && withoutBookkeeping(change.before);
  const next = old && change.sent ? (withoutDefaults(change.after, change.sent, old) as KubeObject) : change.sent;
  const after = next && secrets.object(withoutBookkeeping(next), old);
  const before = old && (withReplacedSecretsMasked(secrets.object(old), after) as KubeObject);
  const step = pass.controller.steps.find((candidate) => candidate.key === syncer);
  const prunedAfter = before && !after ? pass.prunedAfter.get(change.before?.metadata.uid ?? '') : undefined;
  const awaited =
    prunedAfter?.filter((other) => pass.results.get(other)?.assumedReady) ?? (step ? awaitedBy(pass, step) : []);
  return {
    syncer,
    action: !before ? 'create' : after ? 'patch' : 'delete',
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    ...key,
    cluster: store === pass.scope.store() ? undefined : store.cluster,
    before,
    after,
    patch: before && after ? diff(before, after) : [],
    restarts: change.before !== undefined && restarts(change.before, change.sent && change.after),
    awaits: awaited.map((need) => need.key),
    warning:
      prunedAfter && !mayDelete(pass, kind)
        ? `the derived RBAC does not allow this: list ${kind.kind} under retired`
        : undefined,
  };
}

function mayDelete({ controller, scope }: Pass, kind: KindRef): boolean {
  return accessOf(controller, scope.clusters).some(
    (access) => groupKind(access.kind) === groupKind(kind) && access.verbs.includes('delete'),
  );
}

const workloads = new Set(['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps']);

export function restarts(before: KubeObject, after: KubeObject | undefined): boolean {
  if (!workloads.has(groupKind(before)) || valueAt(before, ['spec', 'replicas']) === 0) return false;
  if (!after) return true;
  const isHeld =
    valueAt(after, ['spec', 'updateStrategy', 'type']) === 'OnDelete' || valueAt(after, ['spec', 'paused']) === true;
  return !isHeld && !equal(valueAt(before, ['spec', 'template']), valueAt(after, ['spec', 'template']));
}

/** An object as its author would write it. */
export function withoutBookkeeping({ status, metadata, ...content }: KubeObject): KubeObject {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...authored } = metadata;
  const { apiVersion, kind, ...fields } = content;
  return { apiVersion, kind, metadata: authored, ...fields };
}
