import { defaultCluster } from '../dsl/clusters.js';
import { internals, type Controller, type SyncController } from '../dsl/controller.js';
import type { ObjectRef } from '../dsl/operations.js';
import { groupKind, type KindRef } from '../kinds/kind.js';
import { fromModel } from '../kinds/models.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { plainJson } from '../patch/plain-json.js';
import { Redactor } from '../patch/redactor.js';
import { validate } from '../schema/validate.js';
import type { Clock } from '../support/clock.js';
import { KubeSyncerError } from '../support/errors.js';
import { silentLogger } from '../support/logger.js';
import { previewEffects } from './effects.js';
import { runPass, type PassResult } from './pass/run-pass.js';
import { noRestraint } from './restraint.js';
import { createMemory, Scope } from './scope.js';
import type { PreviewStore } from './stores/preview-store.js';

export function withSyncers(controller: Controller): SyncController {
  const known = internals(controller);
  if (known?.type === 'syncers') return known;
  throw new KubeSyncerError(
    'this takes a controller that defineController made from syncers; a reconcile function needs a manager',
  );
}

/** A caller's owner as plain JSON of the controller's kind. client-node leaves the kind off the items of a list. */
export function ownerObject({ kind }: SyncController, owner: ObjectRef, defaultNamespace: string): KubeObject {
  const given = { apiVersion: owner?.apiVersion ?? kind.apiVersion, kind: owner?.kind ?? kind.kind };
  if (groupKind(given) !== groupKind(kind))
    throw new KubeSyncerError(`the controller is for ${groupKind(kind)}, not for ${groupKind(given)}`);
  const object = plainJson(fromModel({ ...kind, ...given }, owner ?? {})) as Partial<KubeObject> & KindRef;
  const {
    managedFields,
    name,
    namespace = defaultNamespace,
    ...metadata
  } = (object.metadata ?? {}) as Partial<KubeObject['metadata']>;
  if (!name) throw new KubeSyncerError(`the ${kind.kind} has no metadata.name`);
  return { ...object, metadata: { ...metadata, name, ...(kind.namespaced && { namespace }) } };
}

export interface PreviewOptions {
  readonly operator: string;
  readonly clock: Clock;
  readonly secrets?: Redactor;
  /** True by default. */
  readonly looksPastReadiness?: boolean;
  readonly clusters: readonly string[];
  /** Aliases of a cluster must get the same store. */
  readonly storeOf: (cluster: string) => PreviewStore;
  readonly signal?: AbortSignal | undefined;
}

/** Runs a pass that writes nothing, as if the given owner had just been applied. */
export async function previewPass(
  options: PreviewOptions,
  controller: SyncController,
  given: ObjectRef,
): Promise<PassResult> {
  const { storeOf, secrets = new Redactor(), signal = new AbortController().signal } = options;
  const stores = (cluster = controller.cluster ?? defaultCluster): PreviewStore => storeOf(cluster);
  const owner = ownerObject(controller, given, stores().defaultNamespace);
  const live = await stores().get(controller.kind, owner.metadata);
  const applied = live ? appliedOver(live, owner) : { ...owner, metadata: { generation: 1, ...owner.metadata } };
  const { schema } = controller.kind;
  const stored = stores().put(schema ? (validate(schema, applied).value as KubeObject) : applied);
  return runPass(
    new Scope({
      ...options,
      effects: previewEffects({ assumesReady: options.looksPastReadiness ?? true }),
      // A rollout judges by the plan whether an owner has data to lose.
      restraint: { ...noRestraint, needsEveryChild: true },
      stores,
      secrets,
      signal,
      memory: createMemory(),
      logger: silentLogger,
    }),
    controller,
    stored,
  );
}

/** The given content, with the live identity and status, and the labels and annotations of both. */
function appliedOver({ metadata, status }: StoredObject, given: KubeObject): KubeObject {
  const both = (field: 'labels' | 'annotations'): Record<string, string> | undefined =>
    (metadata[field] ?? given.metadata[field]) && { ...metadata[field], ...given.metadata[field] };
  return plainJson({
    ...given,
    status: status ?? given['status'],
    metadata: { ...metadata, labels: both('labels'), annotations: both('annotations') },
  });
}
