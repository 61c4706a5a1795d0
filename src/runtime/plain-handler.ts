import type { InformerEvent } from '../cache/informer.js';
import { accessOf } from '../dsl/access.js';
import type { PlainController } from '../dsl/controller.js';
import type { ControllerContext, Key, Uses } from '../dsl/reconciler.js';
import { createOperations, type Permit } from '../engine/operations.js';
import { checked, rejectInvalid } from '../engine/pass/owner.js';
import { targetOf, type Scope } from '../engine/scope.js';
import { redactError } from '../engine/sync-error.js';
import { finalizerOf, hasFinalizer, setFinalizer } from '../engine/writes/finalizer.js';
import { formatKey, groupKind, parseKey } from '../kinds/kind.js';
import type { Live, StoredObject } from '../kinds/wire.js';
import { runOnSchedule } from '../queue/schedule.js';
import { KubeSyncerError, ValidationError } from '../support/errors.js';
import type { Desk, Ending, Handler } from './handler.js';
import { passes, routeChildren, statesOf } from './routes.js';

const verbOf: Record<keyof Uses, string> = {
  reads: 'get',
  owns: 'create',
  patches: 'patch',
  status: 'patch',
  deletes: 'delete',
};

export function keyText(key: Key): string {
  if (typeof key === 'string') return key;
  const { name, namespace } = key?.metadata ?? {};
  if (!name) throw new KubeSyncerError('a key is a string, or an object with metadata.name');
  return formatKey({ namespace, name });
}

/** Runs a controller that is one `reconcile` function. */
export class PlainHandler implements Handler {
  readonly start: Handler['start'];
  readonly #permit: Permit;

  constructor(
    private readonly desk: Desk,
    private readonly controller: PlainController,
    runsStartHook: boolean,
  ) {
    const { onStart, name } = controller;
    const declared = accessOf(controller, desk.connections.names);
    this.#permit = (use, kind, { cluster }) => {
      const isDeclared = declared.some(
        (access) =>
          groupKind(access.kind) === groupKind(kind) &&
          desk.connections.get(access.cluster).name === cluster &&
          access.subresource === (use === 'status' ? 'status' : undefined) &&
          access.verbs.includes(verbOf[use]),
      );
      if (!isDeclared)
        throw new KubeSyncerError(
          `the controller ${name} must list ${kind.kind} under uses.${use}, for cluster ${cluster}`,
        );
    };
    this.start =
      onStart && runsStartHook
        ? (scope) => ending(scope, async () => void (await onStart(this.#context(scope))))
        : undefined;
  }

  subscribe(): (() => void)[] {
    const { desk, controller } = this;
    const { watches = [], schedules = [], cluster: home } = controller;
    const notify = (keys: Iterable<string>, event: InformerEvent, isInput: boolean): void => {
      for (const key of new Set(keys)) if (desk.isMine(key)) desk.inbox.notify(key, event, isInput);
    };
    const onChild = (ownerKey: string, event: InformerEvent): void => {
      const owner = desk.owners.get(parseKey(ownerKey));
      try {
        const key = owner && this.keyOf(owner);
        if (key !== undefined) notify([key], event, false);
      } catch {
        // The error may quote the owner, and the child's informer cannot know if that is a Secret.
        desk.logger.error({ object: ownerKey }, "filter or key threw, so its child's change is left out");
      }
    };
    const onOwn = (event: InformerEvent): void => {
      const { type, object } = event;
      if (type === 'deleted' && !controller.key && !controller.onDelete) return desk.retire(formatKey(object.metadata));
      // Filters never get to strand a finalizer.
      const needsCleanUp =
        type !== 'deleted' && object.metadata.deletionTimestamp && hasFinalizer(object, this.#finalizer);
      if (!needsCleanUp && ((type === 'deleted' && !controller.onDelete) || !passes(controller, event))) return;
      notify(
        statesOf(event).map((state) => this.#keyFor(state)),
        event,
        true,
      );
    };
    return [
      desk.owners.subscribe(onOwn),
      ...routeChildren(desk, controller, onChild),
      ...watches.map((watch) =>
        desk.feeds
          .objects(desk.connections.get(watch.cluster ?? home).name, watch.kind, watch.selector)
          .subscribe((event) => {
            if (passes(watch, event))
              notify(
                statesOf(event).flatMap((state) => watch.keys(state).map(keyText)),
                event,
                true,
              );
          }),
      ),
      ...schedules
        .filter(({ key }) => desk.isMine(key))
        .map((schedule) =>
          runOnSchedule(desk.clock, schedule, () => desk.inbox.add(schedule.key, 'schedule').changedInputs.add('time')),
        ),
    ];
  }

  keyOf(object: StoredObject): string | undefined {
    const live = object as Live<StoredObject>;
    return (this.controller.filter?.(live) ?? true) ? this.#keyFor(live) : undefined;
  }

  handle(scope: Scope, key: string, stored: StoredObject | undefined): Promise<Ending> {
    return ending(scope, async () => {
      const { kind, finalize, reconcile } = this.controller;
      const context = this.#context(scope);
      const view = (object: StoredObject): Live<StoredObject> =>
        checked(kind, scope.secrets.learn(object)).object as Live<StoredObject>;
      if (stored?.metadata.deletionTimestamp && hasFinalizer(stored, this.#finalizer)) {
        await finalize?.({ ...context, object: view(stored) });
        await this.#setFinalizer(scope, stored, false);
        return {};
      }
      if (stored?.metadata.deletionTimestamp && finalize) return {};
      const valid = stored && this.#validated(scope, stored);

      const needsFinalizer = stored && finalize && this.keyOf(stored) !== undefined;
      const object = needsFinalizer ? await this.#setFinalizer(scope, stored, true) : stored;
      if (needsFinalizer && !(object && hasFinalizer(object, this.#finalizer))) return {};
      const shown = object === stored ? valid : object && view(object);
      const { againAfterMs, waiting } = (await reconcile({ ...context, key, object: shown })) ?? {};
      if (againAfterMs !== undefined && !Number.isFinite(againAfterMs))
        throw new KubeSyncerError(`againAfterMs must be a number, not ${againAfterMs}`);
      return { againAfterMs, waiting: waiting && scope.secrets.text(waiting) };
    });
  }

  get #finalizer(): string {
    return finalizerOf(this.desk.operator, this.controller.name);
  }

  #keyFor(object: Live<StoredObject>): string {
    return this.controller.key?.(object) ?? formatKey(object.metadata);
  }

  #validated(scope: Scope, object: StoredObject): Live<StoredObject> {
    try {
      const { object: valid, faults } = checked(this.controller.kind, scope.secrets.learn(object));
      rejectInvalid(object, faults);
      return valid as Live<StoredObject>;
    } catch (error) {
      if (error instanceof ValidationError)
        scope.event(object, { type: 'Warning', reason: 'FailedValidation', message: error.message });
      throw error;
    }
  }

  #setFinalizer(scope: Scope, object: StoredObject, present: boolean): Promise<StoredObject | undefined> {
    const target = targetOf('finalizer', scope.store(), this.controller.kind, object.metadata);
    return setFinalizer(scope, target, object, { finalizer: this.#finalizer, present });
  }

  #context(scope: Scope): ControllerContext {
    const { clock, enqueue } = this.desk;
    return {
      ...createOperations(() => scope, this.#permit),
      signal: scope.signal,
      log: scope.log,
      now: () => clock.now(),
      enqueue: (key, options) => enqueue(keyText(key), options),
    };
  }
}

async function ending(scope: Scope, work: () => Promise<Ending | undefined>): Promise<Ending> {
  try {
    return (await work()) ?? {};
  } catch (thrown) {
    const error = redactError(thrown, scope.secrets);
    return { error: error instanceof Error ? error : new Error(String(error)) };
  }
}
