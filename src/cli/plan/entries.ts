import memoize from 'lodash/memoize.js';
import { defaultCluster } from '../../dsl/clusters.js';
import { planOf, type Plan, type PlannedChange } from '../../engine/plan.js';
import { previewPass } from '../../engine/preview.js';
import { dataLost, needsRestart, restarts } from '../../engine/removal/consequences.js';
import { PreviewStore } from '../../engine/stores/preview-store.js';
import { identify } from '../../engine/writes/ownership-annotation.js';
import type { KindRef, ObjectKey } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { diff } from '../../patch/diff.js';
import { Redactor } from '../../patch/redactor.js';
import { maskingReplacedSecrets } from '../../patch/shown-diff.js';
import { stagingOf, type Staging } from '../../rollout/staging.js';
import { systemClock } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import { groupBy } from '../../support/group-by.js';
import { clone } from '../../support/json.js';
import { withoutRecords } from '../cluster/apply.js';
import { describeRefusal, isSelected, type Job, type Outcome, type Workspace } from '../cluster/workspace.js';

/** What `sync` would do for one owner, or for one other object of `-f`. */
export interface PlanEntry extends KindRef, ObjectKey, Plan {
  /** Absent for an object that is no owner. */
  readonly controller?: string;
  readonly state?: string;
  /** How the operator would stage the pass, if it is an upgrade. */
  readonly rollout?: Staging | undefined;
  /** Why the plan is incomplete. */
  readonly error?: string | undefined;
}

/** Stands in a syncer's place for a change that comes from `-f`. */
export const applier = '(apply)';

function emptyEntry({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): PlanEntry {
  return { apiVersion, kind, namespace, name, changes: [], waiting: [], unplanned: [] };
}

/** The plan for applying the objects of `-f`, and for syncing the owners among them. */
export async function planGiven(workspace: Workspace, outcomes: readonly Outcome[]): Promise<PlanEntry[]> {
  const backdrop = backdropOf(outcomes);
  const planPasses = (outcome: Outcome): Promise<PlanEntry[]> =>
    Promise.all(workspace.givenJobs([outcome]).map((job) => passEntry(workspace, job, backdrop)));
  // The passes come first, since a given object may hold a copy of a Secret that only one of them reads.
  const passes: PlanEntry[][] = [];
  for await (const entries of workspace.each('Planning', outcomes, planPasses)) passes.push(entries);
  const written = groupBy(
    passes.flat().flatMap(({ changes }) => changes.flatMap(({ after }) => after ?? [])),
    (object) => identify(object, object.metadata),
  );
  return outcomes.flatMap((outcome, position) => {
    const own = appliedEntry(backdrop.seen, outcome, written[identify(outcome.object, outcome.object.metadata)]);
    const [first, ...others] = passes[position] ?? [];
    return first ? [withApplied(backdrop.seen, first, own.changes[0]), ...others] : [own];
  });
}

/** The plan for applying an object. `later` is what the passes go on to make of it, already masked. */
function appliedEntry(secrets: Redactor, outcome: Outcome, later: readonly KubeObject[] = []): PlanEntry {
  const { object, applied, refused, cluster } = outcome;
  const entry = emptyEntry(object);
  if (!applied) return { ...entry, error: describeRefusal(outcome, refused, secrets) };
  if (applied.operation === 'unchanged') return entry;
  const old = applied.before && withoutRecords(applied.before);
  const after = clone(secrets.object(withoutRecords(old ? applied.after : object), old));
  const before = old && clone(maskingReplacedSecrets([after, ...later])(secrets.object(old)));
  const { changes, waiting, unplanned, ...identity } = entry;
  const change: PlannedChange = {
    syncer: applier,
    action: before ? 'patch' : 'create',
    ...identity,
    cluster: cluster === defaultCluster ? undefined : cluster,
    before,
    after,
    patch: before ? diff(before, after) : [],
    restarts: old !== undefined && restarts(old, applied.after),
    needsRestart: (old && needsRestart(old, applied.after)) || undefined,
    takesAlong: old && dataLost(old, applied.after),
    awaits: [],
  };
  return { ...entry, changes: [change] };
}

/** The objects of `-f` as every pass finds them. All passes share this, which keeps a large plan linear. */
export interface Backdrop {
  readonly secrets: Redactor;
  /** Knows those Secrets, and also the ones that the finished passes have seen. */
  readonly seen: Redactor;
  /** By cluster. */
  readonly stores: ReadonlyMap<string, PreviewStore>;
}

function backdropOf(given: readonly Outcome[]): Backdrop {
  const secrets = new Redactor();
  const stores = new Map<string, PreviewStore>();
  for (const { object, applied, refused, cluster } of given) {
    // A pass sees only a given Secret's new values, while the live children may hold copies of the old ones.
    for (const version of [object, (applied ?? refused).before]) secrets.learn(version);
    const store = stores.get(cluster) ?? new PreviewStore(cluster);
    stores.set(cluster, store);
    if (applied && applied.operation !== 'unchanged') store.put(applied.after);
  }
  return { secrets, seen: secrets.fork(), stores };
}

/** The plan for a pass, in a cluster where the objects of the backdrop have been applied. */
export async function passEntry(workspace: Workspace, job: Job, backdrop = backdropOf([])): Promise<PlanEntry> {
  const { operator, connections } = workspace;
  const entry = { ...emptyEntry(job.owner), controller: job.controller.name };
  const secrets = backdrop.secrets.fork();
  const previewOf = memoize((cluster: string) => workspace.preview(cluster, secrets, backdrop.stores.get(cluster)));
  const storeOf = (cluster: string): PreviewStore => previewOf(connections.get(cluster).name);
  try {
    if (!isSelected(job)) return { ...entry, state: 'not selected' };
    const options = { operator: operator.name, clock: systemClock, clusters: connections.names, storeOf, secrets };
    const result = await previewPass(options, job.controller, job.owner);
    const rollout = stagingOf(operator, result);
    return { ...entry, state: result.state, ...planOf(result), rollout, error: result.error?.message };
  } catch (error) {
    return { ...entry, state: 'failed', error: secrets.text(messageOf(error)) };
  } finally {
    backdrop.seen.learnFrom(secrets);
  }
}

/** Puts the owner's own change first, and leaves out any part of it that `migrate` would undo at once. */
function withApplied(secrets: Redactor, entry: PlanEntry, applied: PlannedChange | undefined): PlanEntry {
  if (!applied) return entry;
  const migration = entry.changes.find(
    (change) => change.syncer === 'migrate' && identify(change, change) === identify(applied, applied),
  );
  if (!migration?.after || migration.refused || !applied.before)
    return { ...entry, changes: [applied, ...entry.changes] };
  // The pass knew fewer Secrets, and a value that is masked on one side only would look like a change.
  const after = clone(secrets.object(withoutRecords(migration.after), applied.before));
  const patch = diff(applied.before, after);
  const others = entry.changes.filter((change) => change !== migration);
  return { ...entry, changes: patch.length === 0 ? others : [{ ...applied, after, patch }, ...others] };
}
