import sortBy from 'lodash/sortBy.js';
import pLimit from 'p-limit';
import { internals, type SyncController } from '../../dsl/controller.js';
import type { Operator } from '../../dsl/operator.js';
import { Connections, type ConnectOptions } from '../../engine/connections.js';
import { passesFilter } from '../../engine/owner-filter.js';
import type { LiveStoreOptions } from '../../engine/stores/live-store.js';
import { PreviewStore } from '../../engine/stores/preview-store.js';
import type { Store } from '../../engine/stores/store.js';
import { groupKind, type KindRef, type Resource } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { StoredObject } from '../../kinds/wire.js';
import { Redactor } from '../../patch/redactor.js';
import { systemClock } from '../../support/clock.js';
import { ApiError, ConfigError } from '../../support/errors.js';
import { AnyVersionStore } from '../../webhooks/any-version-store.js';
import { inStoredVersion } from '../../webhooks/versions.js';
import { InvalidError } from '../failure.js';
import type { OwnerFlags } from '../flags.js';
import { OperatorKinds } from '../operator-kinds.js';
import { describeFault, placeOf, placeResources } from '../resources.js';
import { note, showProgress } from '../terminal.js';
import type { InputObject } from '../../yaml/index.js';
import { apply, type ApplyResult, type Refusal } from './apply.js';
import { connectOptions, warnings } from './connect.js';

/** An owner, and one controller that it is for. */
export interface Job {
  readonly controller: SyncController;
  readonly owner: StoredObject;
}

/** An object of `-f`, and where it goes. */
export interface Given extends InputObject {
  readonly cluster: string;
  readonly resource: Resource;
}

/** A given object with what the server made of it, or why it refused. */
export type Outcome = Given & ApplyResult;

/** What `plan` and `sync` share, so that both act on the same objects in the same way. */
export class Workspace {
  readonly secrets = new Redactor();
  readonly #kinds: OperatorKinds;
  readonly #limit = pLimit(5);

  private constructor(
    readonly operator: Operator,
    readonly options: ConnectOptions,
    readonly connections: Connections,
    private readonly chosen: readonly string[] | undefined,
  ) {
    this.#kinds = new OperatorKinds(operator);
  }

  static async open(operator: Operator, flags: OwnerFlags): Promise<Workspace> {
    const options = { ...connectOptions(flags), namespaces: operator.namespaces, clock: systemClock, logger: warnings };
    const connections = await Connections.open(operator.name, operator.clusters ?? {}, options);
    return new Workspace(operator, options, connections, flags.namespace);
  }

  /** Works on a few items at once, and gives the results in the items' order. `work` must not reject. */
  async *each<T, R>(verb: string, items: readonly T[], work: (item: T) => Promise<R>): AsyncGenerator<R> {
    const results = items.map((item) => this.#limit(work, item));
    for (const [done, result] of results.entries()) {
      showProgress(`${verb} ${done + 1} of ${items.length}`);
      yield result;
    }
  }

  /** A new store that makes dry runs and remembers their results. */
  preview(cluster: string, secrets = this.secrets, base?: PreviewStore): PreviewStore {
    return new PreviewStore(cluster, this.#store(cluster, { secrets, dryRun: true }), base);
  }

  /** Finds each object's cluster and namespace. Namespaces are put first and owners last, after what they may read. */
  async place(inputs: readonly InputObject[]): Promise<Given[]> {
    const clusterOf = (object: KindRef): string => this.connections.get(this.#controllersOf(object)[0]?.cluster).name;
    const resources = new Map<string, Resource>();
    const typeOf = ({ apiVersion, kind }: KindRef): string => `${apiVersion} ${kind}`;
    for (const input of inputs)
      resources.set(typeOf(input.object), await this.#resolve(input, clusterOf(input.object)));
    const placed = placeResources(inputs, {
      chosen: this.chosen,
      fallback: (object) => this.connections.get(clusterOf(object)).client.namespace,
      isNamespaced: (object) => resources.get(typeOf(object))?.namespaced === true,
    });
    const given = placed.flatMap((input) => {
      const resource = resources.get(typeOf(this.secrets.learn(input.object)));
      return resource ? [{ ...input, resource, cluster: clusterOf(input.object) }] : [];
    });
    return sortBy(given, ({ object }) => (groupKind(object) === 'Namespace' ? -1 : this.#controllersOf(object).length));
  }

  /** Applies in order. A refusal ends a real run, while a dry run goes on to find the others. */
  async apply(given: readonly Given[], options: { dryRun: boolean }): Promise<Outcome[]> {
    const stores = new Map<string, Store>();
    const outcomes: Outcome[] = [];
    for (const one of given) {
      showProgress(`${options.dryRun ? 'Checking' : 'Applying'} ${outcomes.length + 1} of ${given.length}`);
      const store = stores.get(one.cluster) ?? (options.dryRun ? this.preview(one.cluster) : this.#store(one.cluster));
      stores.set(one.cluster, store);
      const result = await apply(store, one.resource, one.object);
      this.secrets.learn((result.applied ?? result.refused).before);
      outcomes.push({ ...one, ...result });
      if (result.refused && !options.dryRun) break;
    }
    return outcomes;
  }

  /** The owners among the applied objects. */
  givenJobs(outcomes: readonly Outcome[]): Job[] {
    return outcomes.flatMap(({ applied }) => {
      if (!applied) return [];
      const owner = inStoredVersion(this.operator, applied.after);
      return this.#kinds.controllersOf(owner).map((controller) => ({ controller, owner }));
    });
  }

  /** Every owner in the cluster. A kind that cannot be listed does not hide the others. */
  async liveJobs(onError: (error: unknown) => void): Promise<Job[]> {
    const lists: Job[][] = [];
    for (const controller of this.#kinds.withSyncers) {
      const { kind, selector, cluster, name } = controller;
      if (this.chosen && !kind.namespaced) {
        note(`${name} is left out: -n is given, and a ${kind.kind} has no namespace`);
        continue;
      }
      showProgress(`Listing ${kind.plural}`);
      const store = this.#store(cluster);
      for (const namespace of this.chosen ?? [undefined]) {
        const owners = await store.list(kind, { namespace, selector }, 'server').catch(onError);
        lists.push((owners ?? []).map((owner) => ({ controller, owner })));
      }
    }
    for (const { type, name } of this.operator.controllers)
      if (type === 'reconcile') note(`${name} is left out: a reconcile function works only under run`);
    return lists.flat();
  }

  #store(cluster: string | undefined, options: Partial<LiveStoreOptions> = {}): Store {
    const { name, client } = this.connections.get(cluster);
    const settings = { namespaces: this.operator.namespaces, secrets: this.secrets, ...options };
    return new AnyVersionStore(this.operator, name, client, settings);
  }

  #controllersOf(object: KindRef): { cluster?: string | undefined }[] {
    return this.operator.controllers.filter(({ kind }) => groupKind(kind) === groupKind(object)).map(internals);
  }

  async #resolve(input: InputObject, cluster: string): Promise<Resource> {
    try {
      return await this.connections.get(cluster).client.resolve(input.object);
    } catch (error) {
      if (!(error instanceof ApiError && error.reason === 'KindNotServed')) throw error;
      const problem = describeFault(input, { path: ['kind'], message: error.message });
      if (this.#controllersOf(input.object).length === 0) throw new InvalidError([problem]);
      throw new ConfigError(`${problem}; "kube-syncer manifests --only crds" prints the operator's CRDs`);
    }
  }
}

/** A refusal, masked. Call it as late as possible, since it may quote a Secret that is seen only after the request. */
export function describeRefusal(given: Given, { error, before }: Refusal, secrets: Redactor): string {
  if (before) secrets.learnWrite(before, given.object);
  return `${placeOf(given)}: ${secrets.text(error.message)}`;
}

/** Whether `run` would give the owner to the controller. */
export function isSelected({ controller, owner }: Job): boolean {
  if (!matchesSelector(controller.selector ?? {}, owner.metadata.labels)) return false;
  return owner.metadata.deletionTimestamp !== undefined || passesFilter(controller, owner);
}
