import type { InformerEvent } from '../cache/informer.js';
import type { SyncController } from '../dsl/controller.js';
import { passesFilter } from '../engine/owner-filter.js';
import { runPass, type PassResult } from '../engine/pass/run-pass.js';
import type { Scope } from '../engine/scope.js';
import { formatKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import type { Desk, Ending, Handler } from './handler.js';
import { feedsOf, routeChildren, statesOf } from './routes.js';

/** Runs a controller of syncers: its watches follow from what they own and read. */
export class SyncHandler implements Handler {
  constructor(
    private readonly desk: Desk,
    private readonly controller: SyncController,
  ) {}

  subscribe(): (() => void)[] {
    const { desk, controller } = this;
    const { inbox, owners, dependencies, isMine } = desk;
    const onOwner = (event: InformerEvent): void => {
      const key = formatKey(event.object.metadata);
      if (isMine(key)) inbox.notify(key, event, true);
    };
    const onRead = (cluster: string, event: InformerEvent): void => {
      const keys = event.initial ? [] : statesOf(event).flatMap((state) => dependencies.keysFor(cluster, state));
      for (const key of new Set(keys)) inbox.notify(key, event, true);
    };
    return [
      owners.subscribe(onOwner),
      ...routeChildren(desk, controller, (key, event) => isMine(key) && inbox.notify(key, event, false)),
      ...feedsOf(desk, controller, 'metadata').map((feed) =>
        feed.subscribe((event) => onRead(feed.spec.cluster, event)),
      ),
    ];
  }

  keyOf({ metadata }: StoredObject): string {
    return formatKey(metadata);
  }

  async handle(scope: Scope, _key: string, owner: StoredObject | undefined): Promise<Ending> {
    // An owner that has left the filter may still carry our finalizer.
    if (!owner || (!owner.metadata.deletionTimestamp && !passesFilter(this.controller, owner))) return {};
    const result = await runPass(scope, this.controller, owner);
    this.#count(result);
    const { state, error, againAfterMs } = result;
    return state === 'outdated' ? { waiting: 'the owner changed during the pass' } : { error, againAfterMs };
  }

  #count({ pass, error }: PassResult): void {
    for (const [{ key }, { waiting }] of pass.results) {
      const change = pass.scope.changes.find(({ target }) => target.syncer === key);
      const quiet = pass.externalChanges.has(key) ? 'updated' : waiting ? 'waiting' : 'unchanged';
      this.desk.metrics.syncer(key, change?.operation ?? quiet);
    }
    // A key from a child's mark or an owner's status could be any text.
    const isDeclared = this.controller.steps.some(({ key }) => key === error?.syncer);
    if (error && isDeclared) this.desk.metrics.syncer(error.syncer, 'failed');
  }
}
