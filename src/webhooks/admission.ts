import { accessOfUses } from '../dsl/access.js';
import type { AdmissionContext, AdmissionOperation, AdmissionReadContext, AnyWebhook } from '../dsl/webhook.js';
import { previewEffects } from '../engine/effects.js';
import { declaredOperations } from '../engine/operations.js';
import { createMemory, Scope } from '../engine/scope.js';
import type { Store } from '../engine/stores/store.js';
import { describeObject, isSecret } from '../kinds/kind.js';
import type { KubeObject, Live, StoredObject } from '../kinds/wire.js';
import { diff, pathOf, sendable, type PatchOperation } from '../patch/diff.js';
import { applyMutation } from '../patch/mutation.js';
import { Redactor } from '../patch/redactor.js';
import { aborted, type Clock } from '../support/clock.js';
import { KubeSyncerError, messageOf, type Fault } from '../support/errors.js';
import { freeze, getOwn } from '../support/json.js';
import type { Logger } from '../support/logger.js';
import { defaultTimeoutSeconds, type Hook } from './configurations.js';
import { ownerFaults, scaledOwner } from './owner-admission.js';

/** A write that the API server asks about. For a delete, `object` is the stored one. */
export interface AdmissionRequest {
  readonly operation: AdmissionOperation;
  readonly object: KubeObject;
  readonly old: KubeObject | undefined;
  readonly user: AdmissionContext<unknown>['user'];
  readonly dryRun: boolean;
}

/** What one hook decided. Only `patch` may hold a value of the Secret in the request. */
export interface Admission {
  readonly allowed: boolean;
  readonly patch: readonly PatchOperation[];
  readonly faults: readonly Fault[];
  readonly warnings: readonly string[];
  /** Why the hook gave no verdict. */
  readonly failure?: string;
}

export type StoreFactory = (secrets: Redactor, signal: AbortSignal) => Store;

export interface AdmissionServices {
  readonly operator: string;
  readonly store: StoreFactory;
  readonly clock: Clock;
  readonly logger: Logger;
}

interface Verdict {
  readonly patch?: readonly PatchOperation[];
  readonly faults?: unknown;
}

// Our answer has to arrive before the API server gives up, because its own message would not name the cause.
const replyMarginMs = 400;

/** Runs one hook. It never rejects: a hook that throws or is too slow is a failure, which its policy then judges. */
export async function admit(hook: Hook, request: AdmissionRequest, services: AdmissionServices): Promise<Admission> {
  const { stage, declared } = hook;
  const { timeoutSeconds = defaultTimeoutSeconds, failurePolicy } = declared.type === 'webhook' ? declared : {};
  const secrets = new Redactor();
  // An object that is created with `generateName` may have no name yet.
  const { name = '', ...metadata } = request.object.metadata as Partial<KubeObject['metadata']>;
  const object = secrets.learnSubject(freeze({ ...request.object, metadata: { ...metadata, name } }));
  const old = secrets.learn(freeze(request.old)) as Live<KubeObject> | undefined;

  const deadline = new AbortController();
  const { signal } = deadline;
  const late = new KubeSyncerError(`it did not answer within its timeout of ${timeoutSeconds} s`);
  const cancel = services.clock.after(timeoutSeconds * 1000 - replyMarginMs, () => deadline.abort(late));
  const given: string[] = [];
  const warnings = (): string[] => given.map((warning) => secrets.text(warning));
  const context: AdmissionReadContext<KubeObject> = {
    ...{ operation: request.operation, user: request.user, dryRun: request.dryRun, old, signal },
    ...readsOf(hook, services, secrets, signal),
    warn: (message) => void given.push(String(message)),
  };
  try {
    const timeout = aborted(signal).then(() => Promise.reject(late));
    const { patch = [], faults = [] } = await Promise.race([run(hook, object, context, secrets), timeout]);
    const masked = asFaults(faults).map(({ path, message }) => ({
      path: path.map((key) => (typeof key === 'string' ? (secrets.paths([key])[0] ?? key) : key)),
      message: secrets.text(message),
    }));
    return { allowed: masked.length === 0, patch, faults: masked, warnings: warnings() };
  } catch (error) {
    const what = stage === 'mutate' ? stage : 'validate';
    const failure = `${what} of ${declared.name} failed: ${secrets.text(messageOf(error))}`;
    services.logger.error({ object: describeObject(object, object.metadata), error: failure }, 'A webhook failed');
    const allowed = failurePolicy === 'Ignore';
    return { allowed, patch: [], faults: [], warnings: allowed ? [...warnings(), failure] : warnings(), failure };
  } finally {
    cancel();
  }
}

/** Reads go straight to the API server, so that a hook works before the caches fill and while they are stale. */
function readsOf(
  { declared }: Hook,
  services: AdmissionServices,
  secrets: Redactor,
  signal: AbortSignal,
): Pick<AdmissionReadContext<unknown>, 'get' | 'list' | 'log'> {
  const store = services.store(secrets, signal);
  const stores = (cluster = store.cluster): Store => {
    if (cluster !== store.cluster) throw new KubeSyncerError("a webhook can read only in the operator's own cluster");
    return store;
  };
  const effects = previewEffects({ assumesReady: false });
  const scope = new Scope({ ...services, stores, clusters: [], memory: createMemory(), secrets, signal, effects });
  const uses = declared.type === 'webhook' ? declared.uses : { reads: [declared.kind] };
  const { get, list } = declaredOperations(scope, `the webhook ${declared.name}`, accessOfUses(uses));
  return { get, list, log: scope.log };
}

async function run(
  hook: Hook,
  object: KubeObject,
  context: AdmissionReadContext<KubeObject>,
  secrets: Redactor,
): Promise<Verdict> {
  switch (hook.stage) {
    case 'owner':
      return { faults: ownerFaults(hook.declared, object as StoredObject, context.old) };
    case 'scale': {
      const stored = await context.get(hook.declared.kind, object.metadata);
      const old = stored as StoredObject | undefined;
      return { faults: old && ownerFaults(hook.declared, scaledOwner(hook.declared, old, object), old) };
    }
    case 'validate':
      return { faults: (await hook.declared.validate?.(object as Live<KubeObject>, context)) ?? null };
    case 'mutate':
      return { patch: await patchFor(hook.declared, object, context, secrets) };
  }
}

async function patchFor(
  { kind, load, mutate }: AnyWebhook,
  object: KubeObject,
  context: AdmissionReadContext<KubeObject>,
  secrets: Redactor,
): Promise<PatchOperation[]> {
  const { get, list, signal, log, ...withoutIo } = context;
  const read = new Redactor();
  read.learnSubject({ ...object, kind: 'Request' });
  // A reference spells a Secret's name and key. They are not secret, even if a value such as the user's name is in them.
  const names = new Set<string>();
  const learn = <T extends KubeObject | undefined>(one: T): T => {
    if (one && isSecret(one))
      for (const name of [one.metadata.name, ...Object.keys(one['data'] ?? {})]) names.add(name);
    return read.learn(one);
  };
  const reads = {
    get: async (...call: Parameters<typeof get>) => learn(await get(...call)),
    list: async (...call: Parameters<typeof list>) => (await list(...call)).map(learn),
  };
  const loaded = await load?.(object as Live<KubeObject>, { ...context, ...reads } as typeof context);
  const edit = (draft: KubeObject): unknown => mutate?.(secrets.learn(draft) as never, { ...withoutIo, loaded });
  const desired = secrets.learn(applyMutation(object, { kind, writer: false, mutate: edit }));
  const patch = sendable(diff(object, desired), desired);
  const written = patch.map(({ path, value }) => ({ [String(pathOf(path, desired).at(-1))]: value }));
  // The server cannot tell the API server from any other caller, and the caller gets the patch.
  if (read.isIn(written, names))
    throw new KubeSyncerError(
      'the patch holds a value of a Secret that load has read; refer to the Secret instead, as secretKeyRef does',
    );
  return patch;
}

function asFaults(returned: unknown): readonly Fault[] {
  const isFault = (one: unknown): one is Fault =>
    Array.isArray(getOwn(one, 'path')) && typeof getOwn(one, 'message') === 'string';
  if (Array.isArray(returned) && returned.every(isFault)) return returned;
  throw new KubeSyncerError('validate must return a list of { path, message }');
}
