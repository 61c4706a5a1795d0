import { keepsConditions, keepsInventory } from '../../dsl/controller.js';
import { removeCondition, setCondition, type ConditionUpdate } from '../../kinds/conditions.js';
import { coreSchemas } from '../../kinds/core-schemas.js';
import type { KubeObject, Live } from '../../kinds/wire.js';
import { callSync } from '../../patch/draft.js';
import { plainJson } from '../../patch/plain-json.js';
import type { Schema } from '../../schema/schema.js';
import { clone, isEmpty, isObject, type JsonObject } from '../../support/json.js';
import { failureReason } from '../scope.js';
import type { SyncError } from '../sync-error.js';
import { writeStatus } from '../writes/status.js';
import { formatInventory, inventorySchema } from './inventory.js';
import type { Pass } from './pass.js';

/** How a pass ended. */
export interface Verdict {
  readonly error?: SyncError | undefined;
  readonly paused?: boolean;
  /** Whether the syncers' view of the owner was made, without which the `status` hook cannot run. */
  readonly prepared: boolean;
}

/** A syncer that holds back its dependents. */
export interface Waiting {
  readonly syncer: string;
  readonly reason: string;
}

/** The status fields that the engine writes, for a CRD. */
export function statusSchemas(conditions: boolean): Record<string, Schema> {
  const kstatus = {
    observedGeneration: { type: 'integer', format: 'int64' },
    conditions: coreSchemas.conditions,
  } as const;
  return { ...(conditions ? kstatus : {}), inventory: inventorySchema };
}

export function waitingOf({ results }: Pass): Waiting[] {
  return [...results].flatMap(([{ key }, { waiting }]) =>
    waiting === undefined ? [] : [{ syncer: key, reason: waiting }],
  );
}

/** Writes the owner's status. If the hook throws, the rest is still written, and its error is returned. */
export async function report(pass: Pass, verdict: Verdict): Promise<SyncError | undefined> {
  const { scope, controller, stored } = pass;
  if (!keepsInventory(controller) && !controller.status) return undefined;
  let hookError: SyncError | undefined;
  const target = pass.aimAtOwner('status');
  const { object, change } = await writeStatus(scope, target, {
    from: stored,
    uid: stored.metadata.uid,
    edit(status, current, bumpsGeneration) {
      try {
        if (verdict.prepared) runHook(pass, status);
      } catch (error) {
        hookError = scope.failure(error, { ...target, phase: 'status' });
      }
      if (keepsInventory(controller)) setInventory(pass, status);
      if (!keepsConditions(controller)) return;
      const { generation = 1 } = pass.owner.metadata;
      const isCurrent = current.metadata.generation === generation;
      setConditions(
        pass,
        status,
        { ...verdict, error: verdict.error ?? hookError },
        generation + Number(bumpsGeneration && isCurrent),
      );
    },
  });
  if (object?.metadata.uid === stored.metadata.uid) pass.stored = object;
  pass.statusChange = change;
  return hookError;
}

function runHook({ controller, results, owner }: Pass, status: JsonObject): void {
  const hook = controller.status;
  if (!hook) return;
  const synced = Object.fromEntries([...results].map(([{ key }, { output }]) => [key, output]));
  // On a copy, so that a hook which throws leaves nothing half done.
  const draft = clone(status);
  callSync('status', () => hook(draft, { owner: owner as Live<KubeObject>, synced }));
  const edited = plainJson(draft);
  for (const field of Object.keys(status)) delete status[field];
  Object.assign(status, edited);
}

function setInventory({ id, inventory }: Pass, status: JsonObject): void {
  const { [id]: previous, ...others } = isObject(status['inventory']) ? status['inventory'] : {};
  const all = inventory.size === 0 ? others : { ...others, [id]: formatInventory(inventory) };
  status['inventory'] = isEmpty(all) ? undefined : all;
}

function setConditions(pass: Pass, status: JsonObject, verdict: Verdict, observedGeneration: number): void {
  const { ready, abnormal, ...explanation } = judge(pass, verdict);
  const set = (type: string, value: ConditionUpdate['status']): void =>
    setCondition(status, { type, status: value, ...explanation, observedGeneration }, pass.scope.clock.now());
  status['observedGeneration'] = observedGeneration;
  set('Ready', ready);
  for (const type of ['Reconciling', 'Stalled']) {
    if (type === abnormal) set(type, true);
    else removeCondition(status, type);
  }
}

interface Judgement {
  readonly ready: ConditionUpdate['status'];
  readonly abnormal?: 'Reconciling' | 'Stalled';
  readonly reason: string;
  readonly message: string;
}

function judge(pass: Pass, { error, paused }: Verdict): Judgement {
  if (error)
    return {
      ready: false,
      abnormal: error.retryable ? 'Reconciling' : 'Stalled',
      reason: failureReason(error),
      message: error.message,
    };
  if (paused) return { ready: 'Unknown', reason: 'Paused', message: 'Syncing is paused' };
  const message = waitingOf(pass)
    .map(({ syncer, reason }) => `${syncer}: ${reason}`)
    .join('; ');
  if (message) return { ready: false, abnormal: 'Reconciling', reason: 'Waiting', message };
  return { ready: true, reason: 'Synced', message: 'Every syncer is done' };
}
