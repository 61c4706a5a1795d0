import { keepsConditions, keepsInventory } from '../../dsl/controller.js';
import type { Waiting } from '../../dsl/syncer.js';
import { removeCondition, setCondition, type ConditionUpdate } from '../../kinds/conditions.js';
import { coreSchemas } from '../../kinds/core-schemas.js';
import type { KubeObject, Live, StoredObject } from '../../kinds/wire.js';
import { callSync } from '../../patch/draft.js';
import { plainJson } from '../../patch/plain-json.js';
import type { Schema } from '../../schema/schema.js';
import { clone, equal, isEmpty, isObject, type JsonObject } from '../../support/json.js';
import type { OwnerHandle } from '../lifecycle/owner.js';
import { failureReason, type Scope } from '../scope.js';
import type { SyncError } from '../sync-error.js';
import type { Change } from '../target.js';
import { writeStatus } from '../writes/status.js';
import { identify } from '../writes/ownership-annotation.js';
import { entryOf, Inventory, inventorySchema, type InventoryEntry } from './inventory.js';
import { isDone, syncedIn } from './outcome.js';
import type { Findings } from './work.js';

/** How the work on an owner ended. */
interface Result {
  readonly error: SyncError | undefined;
  readonly paused: boolean;
}

export interface Report {
  /** The pass's error, or else that of the status. */
  readonly error: SyncError | undefined;
  readonly change?: Change | undefined;
  /** Whether the owner turned out not to exist any more. */
  readonly isGone?: boolean;
}

/** The status fields that the engine writes, for a CRD. */
export function statusSchemas(conditions: boolean): Record<string, Schema> {
  const kstatus = {
    observedGeneration: { type: 'integer', format: 'int64' },
    conditions: coreSchemas.conditions,
  } as const;
  return { ...(conditions ? kstatus : {}), inventory: inventorySchema };
}

export function waitingOf(findings: Findings | undefined): Waiting[] {
  if (!findings) return [];
  const { outcomes, remainder } = findings;
  const all = [
    ...[...outcomes].map(
      ([{ key }, { waiting }]) => [key, typeof waiting === 'function' ? waiting() : waiting] as const,
    ),
    ['prune', remainder?.waiting] as const,
  ];
  return all.flatMap(([syncer, reason]) => (reason === undefined ? [] : [{ syncer, reason }]));
}

/** Writes the owner's status, and never throws. If the `status` hook throws, the rest is still written. */
export async function report(
  scope: Scope,
  handle: OwnerHandle,
  findings: Findings | undefined,
  result: Result,
): Promise<Report> {
  const { error } = result;
  const written = await write(scope, handle, findings, result).catch((thrown: unknown): Report => ({
    error: scope.failure(thrown, { ...handle.target('status'), phase: 'patch' }),
  }));
  if (!error || !written.error) return { ...written, error: error ?? written.error };
  if (!scope.signal.aborted) scope.log.warn({ error: written.error.message }, 'The status failed as well');
  // A lost status has to be written again, even when the failure that it reports is final.
  const isLost = !error.retryable && written.error.retryable && written.error.phase !== 'status';
  return { ...written, error: isLost ? written.error : error };
}

async function write(
  scope: Scope,
  handle: OwnerHandle,
  findings: Findings | undefined,
  result: Result,
): Promise<Report> {
  const { controller, stored } = handle;
  const pass = findings?.pass;
  const target = handle.target('status');
  if (!keepsInventory(controller) && !pass?.controller.status) return { error: undefined };
  const { generation = 1, uid } = (pass?.owner ?? stored).metadata;
  const waiting = waitingOf(findings);
  let hookError: SyncError | undefined;
  // The status says why a pass was stopped, so the pass's own signal must not keep it from being written.
  const { object, change } = await writeStatus(scope.withoutDeadline(), target, {
    from: stored,
    uid,
    edit(status, current, bumpsGeneration) {
      try {
        if (findings && !handle.isLeaving && !scope.restraint.hasLeftOutSteps())
          runHook(findings, { error: result.error, waiting }, status);
      } catch (error) {
        hookError = scope.failure(error, { ...target, phase: 'status' });
      }
      if (keepsConditions(controller)) {
        const observed = generation + Number(bumpsGeneration && current.metadata.generation === generation);
        const judgement = judge({ ...result, error: result.error ?? hookError }, waiting);
        setConditions(status, scope.amend(judgement, current), observed);
      }
      if (findings && keepsInventory(controller)) setInventory(status, current, handle.id, nextInventory(findings));
    },
  });
  if (object?.metadata.uid === uid) handle.stored = object;
  return { error: hookError, change, isGone: object?.metadata.uid !== uid };
}

function runHook(
  { pass: { scope, controller, owner }, outcomes }: Findings,
  context: Pick<Result, 'error'> & { waiting: Waiting[] },
  status: JsonObject,
): void {
  const hook = controller.status;
  if (!hook) return;
  const ran = [...outcomes].filter(([, { failure }]) => !failure);
  const synced = Object.fromEntries(ran.map(([{ key }, { output }]) => [key, output]));
  // On a copy, so that a hook which throws leaves nothing half done.
  const draft = clone(status);
  callSync('status', () =>
    hook(draft, { ...context, owner: owner as Live<KubeObject>, synced, now: scope.clock.now() }),
  );
  const edited = plainJson(draft);
  for (const field of Object.keys(status)) delete status[field];
  Object.assign(status, edited);
}

/** What the steps have synced, and of the rest whatever may still exist. */
function nextInventory({ pass: { controller, inventory }, outcomes, remainder }: Findings): Inventory {
  const unfinished = new Set(
    controller.steps.filter((step) => !isDone(outcomes, step) || outcomes.get(step)?.paused).map(({ key }) => key),
  );
  // Only its entry tells the next pass that a bundle's object was there before its kind went away.
  const missed = new Set([...outcomes.values()].flatMap((outcome) => outcome.missed ?? []));
  const stays = (entry: InventoryEntry): boolean =>
    !remainder || unfinished.has(entry.syncer) || missed.has(identify(entry, entry)) || remainder.lists(entry);
  const synced = syncedIn(outcomes).filter(({ owned, settled }) => owned || settled);
  return new Inventory([...inventory.entries.filter(stays), ...synced.map(entryOf)]);
}

/** An inventory of an earlier format is not worth a write of its own, so it is rewritten along with the next change. */
function setInventory(status: JsonObject, current: StoredObject, id: string, inventory: Inventory): void {
  const rows = plainJson(inventory.toRows());
  const { [id]: stored = [], ...others } = isObject(status['inventory']) ? status['inventory'] : {};
  if (equal(stored, rows)) return;
  if (
    rows.length > 0 &&
    equal(plainJson(status), current['status']) &&
    equal(plainJson(Inventory.of(current, id).toRows()), rows)
  )
    return;
  const all = rows.length === 0 ? others : { ...others, [id]: rows };
  status['inventory'] = isEmpty(all) ? undefined : all;
}

function setConditions(
  status: JsonObject,
  { ready, abnormal, held, ...explanation }: Judgement,
  observedGeneration: number,
): void {
  const set = (type: string, value: ConditionUpdate['status']): void =>
    setCondition(status, { type, status: value, ...explanation, observedGeneration });
  status['observedGeneration'] = observedGeneration;
  set('Ready', ready);
  for (const type of ['Reconciling', 'Stalled']) {
    if (type === abnormal) set(type, true);
    else removeCondition(status, type);
  }
  if (held) setCondition(status, { type: heldCondition, status: true, ...held, observedGeneration });
  else removeCondition(status, heldCondition);
}

/** The type of the condition that says what a pass has left for later. */
export const heldCondition = 'UpgradeHeld';

/** What the owner's conditions are to say. */
export interface Judgement {
  readonly ready: ConditionUpdate['status'];
  readonly abnormal?: 'Reconciling' | 'Stalled' | undefined;
  readonly held?: { readonly reason: string; readonly message: string } | undefined;
  readonly reason: string;
  readonly message: string;
}

function judge({ error, paused }: Result, waiting: readonly Waiting[]): Judgement {
  if (error)
    return {
      ready: false,
      abnormal: error.retryable ? 'Reconciling' : 'Stalled',
      reason: failureReason(error),
      message: error.message,
    };
  if (paused) return { ready: 'Unknown', reason: 'Paused', message: 'Syncing is paused' };
  const message = waiting.map(({ syncer, reason }) => `${syncer}: ${reason}`).join('; ');
  if (message) return { ready: false, abnormal: 'Reconciling', reason: 'Waiting', message };
  return { ready: true, reason: 'Synced', message: 'Every syncer is done' };
}
