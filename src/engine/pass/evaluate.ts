import type { ItemContext, Step, Syncers } from '../../dsl/syncer.js';
import { groupKind, type KindInfo } from '../../kinds/kind.js';
import { isNamespaceName, nameFault } from '../../kinds/names.js';
import type { StoredObject } from '../../kinds/wire.js';
import { callSync } from '../../patch/draft.js';
import { KubeSyncerError } from '../../support/errors.js';
import { targetOf, type Target } from '../scope.js';
import type { Store } from '../stores/store.js';
import type { Pass } from './pass.js';

export type StepContext = ItemContext<StoredObject, Syncers, unknown>;

/** What a verb made of one item. */
export interface ItemResult {
  readonly output?: unknown;
  /** Why the item cannot be had. Whether it is ready is asked separately. */
  readonly waiting?: string | undefined;
  /** Names the output in messages. Without it, there is nothing to ask `ready` about. */
  readonly subject?: string | undefined;
}

export type VerbRunner = (pass: Pass, step: Step, context: StepContext) => Promise<ItemResult>;

/** A forgotten `return` must not read as "not wanted", which would prune. */
export function ask(what: string, call: () => unknown): boolean {
  const answer = callSync(what, call);
  if (typeof answer !== 'boolean')
    throw new KubeSyncerError(`${what} must return true or false, not ${typeName(answer)}`);
  return answer;
}

export function itemsOf(each: (context: StepContext) => unknown, context: StepContext): readonly unknown[] {
  const items = callSync('each', () => each(context));
  if (!Array.isArray(items)) throw new KubeSyncerError(`each must return a list, not ${typeName(items)}`);
  return items;
}

export interface Place {
  readonly kind: KindInfo;
  /** As the syncer named it. */
  readonly cluster: string | undefined;
  readonly store: Store;
  readonly namespace: string | undefined;
}

export function placeOf(pass: Pass, { key, declaration }: Step, context: StepContext): Place {
  const { kind, cluster: where, namespace: namespaceOf, allNamespaces } = declaration;
  if (!kind) throw new KubeSyncerError(`${key} works on no kind`);
  const cluster = typeof where === 'function' ? callSync('cluster', () => where(context)) : where;
  const place = { kind, cluster, store: pass.scope.store(cluster) };
  if (!kind.namespaced || allNamespaces) return { ...place, namespace: undefined };

  const namespace: unknown = callSync('namespace', () => namespaceOf?.(context)) ?? homeNamespace(pass.owner);
  // An empty one would read as "all namespaces".
  if (!isNamespaceName(namespace)) {
    throw new KubeSyncerError(`${JSON.stringify(namespace)?.slice(0, 100)} is not a valid namespace`);
  }
  return { ...place, namespace };
}

/** Where an owner's children go by default. */
export function homeNamespace(owner: StoredObject): string | undefined {
  return groupKind(owner) === 'Namespace' ? owner.metadata.name : owner.metadata.namespace;
}

/** Finds the object that a step names, and notes it as the pass's whereabouts. */
export function aimAtNamed(pass: Pass, step: Step, place: Place, name: unknown): Target {
  // The kind's own limit counts only for a new object: one that exists can have a longer name.
  const fault =
    typeof name === 'string' ? nameFault({ kind: place.kind.kind }, name) : `is ${typeName(name)}, not a string`;
  if (fault) throw new KubeSyncerError(`the name ${fault}`);
  return pass.aim(targetOf(step.key, place.store, place.kind, { namespace: place.namespace, name: name as string }));
}

export function nameOf({ declaration }: Step, context: StepContext): unknown {
  return callSync('name', () => declaration.name?.(context));
}

function typeName(value: unknown): string {
  return value === undefined || value === null ? String(value) : `a value of type ${typeof value}`;
}
