import type { Step } from '../../dsl/syncer.js';
import { describeObject, groupKind, groupOf, type KindRef } from '../../kinds/kind.js';
import { isRetryable } from '../../support/errors.js';
import { digest } from '../../support/json.js';
import { isDenied, refusedWrite, type Failure } from '../failure.js';
import type { InventoryEntry } from '../pass/inventory.js';
import type { Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import type { Scope } from '../scope.js';
import type { Target } from '../target.js';
import { identify } from '../writes/ownership-annotation.js';
import type { Candidate, Decision, Situation, Unasked, Verdict } from './candidate.js';
import { isContainer } from './consequences.js';
import { reviewKeptKinds } from './containers.js';
import { decide, isKeptByPolicy, needsFinalizer } from './decide.js';
import { markIfKept } from './keeping.js';
import { withOwnedClaims } from './owned-claims.js';
import { carryOut, lingers, type Removal } from './remove.js';
import { searchChildren, unseenBy, type Search } from './search.js';
import { ownedKindsOf } from './sites.js';
import { foreseeRemovals, wishesOf } from './wishes.js';

/** What is left after pruning, or after a teardown. */
export interface Remainder {
  /** Whether the inventory still has to list an object that no step asked for. */
  readonly lists: (entry: InventoryEntry) => boolean;
  readonly needsFinalizer: boolean;
  /** Why the work is not finished. */
  readonly waiting?: string | undefined;
  readonly againAfterMs?: number | undefined;
  /** A cluster that holds unwanted children and did not answer. */
  readonly failure?: Failure | undefined;
  /** Set when a cluster did not answer, whether or not it is known to hold children. */
  readonly hasUnsearched: boolean;
  /** The kinds that may have unwanted children which the operator may not, or cannot, look up. */
  readonly unreachable: readonly KindRef[];
}

const nextLookUpsAfterMs = 1000;
// A change of another controller's child starts no pass of this one.
const peerPollMs = 10_000;

const idOf = ({ object }: Unasked): string => identify(object, object.metadata);

/** Judges by the name of a Namespace or CRD, which is all that the inventory has of it. */
function mayHold({ kind, name, cluster }: InventoryEntry, entry: InventoryEntry): boolean {
  const isInside = kind === 'Namespace' ? entry.namespace === name : name.endsWith(`.${groupOf(entry)}`);
  return isInside && entry.cluster === cluster;
}

/** Gathers one pass's candidates for removal, has `decide` judge each, and acts on the verdicts. */
export class Remover {
  /** Every verdict of the pass, for the plan. */
  readonly decisions: Decision[] = [];

  constructor(readonly pass: Pass) {}

  /** For what a step asks to have removed while it runs. */
  async consider(scope: Scope, candidate: Candidate, outcomes: Outcomes): Promise<Removal> {
    const known = candidate.type === 'replaced' ? await withOwnedClaims(candidate) : candidate;
    return this.act(scope, known, this.situation(outcomes));
  }

  /** Removes a step's unwanted children before it writes. Gives one that is still being deleted. */
  async makeRoom(scope: Scope, step: Step, outcomes: Outcomes): Promise<Target | undefined> {
    const { children, situation } = await this.#inTheWayOf(step, outcomes);
    let lingering: Target | undefined;
    for (const child of children) if (lingers(await this.act(scope, child, situation))) lingering = child.target;
    return lingering;
  }

  /** Suggests `deleteBeforeCreate` if a create was refused while the step has a child that would have gone first. */
  async explain(failure: Failure, outcomes: Outcomes): Promise<Failure> {
    const step = this.pass.controller.steps.find(({ key }) => key === failure.context.syncer);
    const isRefusedCreate =
      failure.context.phase === 'create' && refusedWrite(failure, 400, 403, 409, 422) && !isDenied(failure);
    // An object that is invalid in itself would be refused whatever else exists.
    if (!step || step.declaration.deleteBeforeCreate || !isRefusedCreate || !isRetryable(failure.cause)) return failure;
    const found = await this.#inTheWayOf(step, outcomes).catch(() => undefined);
    const sibling = found?.children.find((child) => decide(child, found.situation).action === 'remove');
    return sibling
      ? failure.advise(`if the unwanted ${sibling.target.object} is in the way, set deleteBeforeCreate: true`)
      : failure;
  }

  /** Removes the children that the steps have shown to be unwanted. */
  async prune(outcomes: Outcomes): Promise<Remainder> {
    const found = await searchChildren(this.pass, outcomes, 'children');
    const scope = this.pass.scope.section();
    for (const child of found.children) await markIfKept(this.pass, scope, child, outcomes);
    const search = { ...found, children: await reviewKeptKinds(this.pass, scope, outcomes, found.children) };
    const situation = this.situation(outcomes, search);
    for (const candidate of await foreseeRemovals(this.pass, outcomes)) await this.act(scope, candidate, situation);
    // An objection to one removal can hold back the others, so all are judged before the first is made.
    for (const child of search.children) decide(child, situation);
    const left: Unasked[] = [];
    for (const child of search.children) {
      const removal = await this.act(scope, child, situation);
      if (typeof removal === 'object' && removal.mayPass) left.push(child);
    }
    const remainder = this.remainder(search, left);
    // A cluster that is down may hold a child that the inventory has lost.
    return { ...remainder, needsFinalizer: remainder.needsFinalizer || remainder.hasUnsearched };
  }

  async #inTheWayOf(step: Step, latest: Outcomes): Promise<{ children: Unasked[]; situation: Situation }> {
    // Other steps can finish during the search, so what they have synced and what they still want are read together.
    const outcomes = new Map(latest);
    const search = await searchChildren(this.pass, outcomes, 'children');
    const children = search.children
      .filter(({ annotation }) => annotation.syncer === step.key)
      .map((child) => ({ ...child, isInTheWay: true }));
    return { children, situation: this.situation(outcomes, search) };
  }

  situation(outcomes: Outcomes, search?: Search): Situation {
    const { scope, owner, controller } = this.pass;
    const children = search?.children ?? [];
    // Working out the wishes calls the author's functions, which a settled owner should not pay for.
    return {
      owner,
      outcomes,
      children,
      unseen: search && unseenBy(this.pass, search),
      steps: controller.steps,
      objection: (decision) => scope.restraint.againstRemoval(decision),
      wishes: children.length > 0 ? wishesOf(this.pass, outcomes) : new Map(),
    };
  }

  /** Has a candidate judged, and removes it if the verdict says so. */
  async act(scope: Scope, candidate: Candidate, situation: Situation): Promise<Removal> {
    const { owner, handle } = this.pass;
    const position = this.decisions.length;
    const judge = (current: Candidate): Verdict => {
      const verdict = decide(current, situation);
      this.decisions[position] = { candidate: current, verdict };
      if (current.type === 'child' && verdict.action === 'keep' && verdict.warns)
        this.#warnOnce(`${current.target.object} is not pruned: ${verdict.reason}`);
      return verdict;
    };
    // Nothing brings a deleted owner back, so there is nothing to confirm.
    const confirm = (syncer: string): Promise<void> => (handle.isLeaving ? Promise.resolve() : handle.confirm(syncer));
    try {
      return await carryOut(scope, candidate, { owner, judge, confirm });
    } catch (error) {
      if (candidate.type !== 'child' || !isDenied(error) || this.#isMeantToDelete(candidate)) throw error;
      this.#warnUnreachable({ ...candidate.target.kind, ...candidate.target.key });
      return { kept: 'the operator may not delete it', mayPass: true };
    }
  }

  /** A kind that is now only read or kept leaves the operator able to see a child and unable to delete it. */
  #isMeantToDelete({ object }: Unasked): boolean {
    const deleting = this.pass.controller.steps.filter(({ declaration }) => declaration.deletion !== 'keep');
    return deleting.flatMap(ownedKindsOf).some((kind) => groupKind(kind) === groupKind(object));
  }

  /** `left` are the children that were found and may yet have to go. */
  remainder(search: Search, left: readonly Unasked[]): Remainder {
    const { scope, controller, owner, inventory } = this.pass;
    const { unreachable, postponed, unlisted, silent } = search;
    for (const entry of unreachable) this.#warnUnreachable(entry);
    const [unseen, leftIds] = [new Set([...unreachable, ...postponed]), new Set(left.map(idOf))];
    const isPending = (entry: InventoryEntry): boolean => unseen.has(entry) || leftIds.has(identify(entry, entry));
    // A pending Namespace or CRD may have no record of its kept children, so the inventory has to lead to them.
    const containers = inventory.entries.filter((entry) => isContainer(entry) && isPending(entry));
    const keptIds = new Set(search.children.filter((child) => isKeptByPolicy(child, controller)).map(idOf));
    const failure = postponed.map(({ cluster }) => silent.get(scope.store(cluster))).find(Boolean);
    const isCutShort = postponed.length > 0 && !failure;
    const pollMs = left.some(({ awaitedPeers }) => awaitedPeers?.length) ? peerPollMs : undefined;
    return {
      lists: (entry) =>
        isPending(entry) || (keptIds.has(identify(entry, entry)) && containers.some((one) => mayHold(one, entry))),
      needsFinalizer: postponed.length > 0 || this.decisions.some((decision) => needsFinalizer(decision, owner)),
      waiting: isCutShort
        ? `${postponed.length} children of kinds that are no longer declared are still to be looked up`
        : undefined,
      againAfterMs: isCutShort ? nextLookUpsAfterMs : pollMs,
      failure,
      hasUnsearched: silent.size > 0,
      unreachable: [...unreachable, ...unlisted.map(({ kind }) => kind)],
    };
  }

  #warnUnreachable({ kind, name, cluster }: Pick<InventoryEntry, 'kind' | 'name' | 'cluster'>): void {
    const what = `${describeObject({ kind }, { name })}${cluster === undefined ? '' : ` in cluster ${cluster}`}`;
    this.#warnOnce(`Cannot prune ${what}, which the operator can no longer reach: list its kind under retired`);
  }

  #warnOnce(message: string): void {
    const { scope, owner } = this.pass;
    const key = `warned ${owner.metadata.uid} ${digest(message, 16)}`;
    if (!scope.memory.has(key)) scope.warn(owner, 'PruneSkipped', message.slice(0, 1000));
    scope.memory.set(key, 'yes');
  }
}
