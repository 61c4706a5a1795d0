import { parseKey, type ObjectKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import type { Clock } from '../support/clock.js';
import type { Fence, Ledger, Turn } from './ledger.js';

/** An owner of one controller. */
export type Holder = Pick<Turn, 'controller' | 'key'>;

/** Why an owner gets no turn. */
export interface Refusal {
  readonly reason: 'AwaitingTurn' | 'RolloutHalted';
  readonly message: string;
}

/** The cached owners of one controller. */
export interface Owners {
  covers(namespace: string | undefined): boolean;
  isCurrent(namespace: string | undefined): boolean;
  get(key: ObjectKey): StoredObject | undefined;
}

export interface BudgetOptions {
  readonly version: string;
  readonly maxInFlight: number;
  readonly progressDeadlineMs: number;
  /** How often the ledger is read while an owner waits, to learn what others have changed. */
  readonly pollMs: number;
  readonly clock: Clock;
  readonly ownersOf: (controller: string) => Owners | undefined;
  readonly enqueue: (controller: string, key: string) => void;
}

interface Waiter extends Holder {
  /** What it was last told, so that it is woken when that no longer holds. */
  readonly refusal: Refusal;
  readonly fence: Fence;
}

const idOf = ({ controller, key }: Holder): string => `${controller} ${key}`;

/** Hands out the turns of a rollout within one replica, and wakes the owners that wait when there is room. */
export class Budget {
  /** In the order in which they asked. */
  readonly #waiting = new Map<string, Waiter>();
  /** Those that were woken for a free turn, and whose pass has not ended yet. */
  readonly #called = new Set<string>();
  #cancelPoll: (() => void) | undefined;

  constructor(
    readonly ledger: Ledger,
    readonly options: BudgetOptions,
  ) {}

  turnOf(holder: Holder): Turn | undefined {
    return this.ledger.turns.find((turn) => idOf(turn) === idOf(holder));
  }

  /** Gives the owner a turn, or says why it has to wait. It is then queued again when that changes. */
  async take(wanted: Omit<Turn, 'version' | 'since'>, fence: Fence): Promise<Refusal | undefined> {
    const { version, clock } = this.options;
    let refusal: Refusal | undefined;
    await this.ledger.update((stored) => {
      const turns = stored.filter((turn) => !this.#isAbandoned(turn));
      const hasTurn = turns.some((turn) => idOf(turn) === idOf(wanted));
      refusal = hasTurn ? undefined : this.#refusal(turns);
      return hasTurn || refusal ? turns : [...turns, { ...wanted, version, since: clock.now() }];
    }, fence);
    if (refusal) this.#waiting.set(idOf(wanted), { controller: wanted.controller, key: wanted.key, refusal, fence });
    else this.#waiting.delete(idOf(wanted));
    return refusal;
  }

  /** Changes an owner's turn, or ends it if `change` gives nothing. */
  async amend(holder: Holder, change: (turn: Turn) => Turn | undefined, fence: Fence): Promise<void> {
    if (!this.turnOf(holder)) return;
    const changed = (turn: Turn): Turn | Turn[] => (idOf(turn) === idOf(holder) ? (change(turn) ?? []) : turn);
    await this.ledger.update((turns) => turns.flatMap(changed), fence);
  }

  /** Is told of the end of every pass, since any of them may have freed a turn or passed one up. */
  passEnded(holder: Holder, { waits }: { waits: boolean }): void {
    this.#called.delete(idOf(holder));
    if (!waits) this.#waiting.delete(idOf(holder));
    this.#wake();
  }

  /** Forgets the owners of a shard that has ended. */
  leave(fence: Fence): void {
    for (const [id, waiter] of this.#waiting) if (waiter.fence === fence) this.#waiting.delete(id);
    this.#schedulePoll();
  }

  #refusal(stored: readonly Turn[]): Refusal | undefined {
    const { version, maxInFlight } = this.options;
    const turns = stored.filter((turn) => this.#ownersOf(turn));
    const halted = turns.filter((turn) => turn.isHalted && turn.version === version).map(({ key }) => key);
    if (halted.length > 0)
      return { reason: 'RolloutHalted', message: `The rollout is halted until ${halted.join(' and ')} can recover` };
    const isRepairing = turns.some((turn) => turn.isRepair === true || turn.version !== version);
    if (!isRepairing && turns.length < maxInFlight) return undefined;
    return { reason: 'AwaitingTurn', message: `It waits for its turn, with at most ${maxInFlight} at a time` };
  }

  /** Nothing for the turn of a controller that is gone, or of a namespace in which another installation works. */
  #ownersOf({ controller, key }: Turn): Owners | undefined {
    const owners = this.options.ownersOf(controller);
    return owners?.covers(parseKey(key).namespace) ? owners : undefined;
  }

  /** An owner that was deleted while no replica ran gets no pass, so its turn has to be ended by another's. */
  #isAbandoned(turn: Turn): boolean {
    const [owners, key] = [this.#ownersOf(turn), parseKey(turn.key)];
    return owners?.isCurrent(key.namespace) === true && owners.get(key)?.metadata.uid !== turn.uid;
  }

  #wake(): void {
    const { maxInFlight, enqueue } = this.options;
    const turns = this.ledger.turns.filter((turn) => this.#ownersOf(turn) && !this.#isAbandoned(turn));
    const refusal = this.#refusal(turns);
    // A turn whose write got no answer may belong to an owner that still waits.
    for (const turn of turns) if (this.#waiting.delete(idOf(turn))) enqueue(turn.controller, turn.key);
    for (const [id, waiter] of this.#waiting) {
      // Those further back asked later, so what they were told is no older.
      if (refusal ? refusal.message === waiter.refusal.message : turns.length + this.#called.size >= maxInFlight) break;
      this.#waiting.delete(id);
      if (!refusal) this.#called.add(id);
      enqueue(waiter.controller, waiter.key);
    }
    this.#schedulePoll();
  }

  #schedulePoll(): void {
    if (this.#waiting.size > 0) {
      this.#cancelPoll ??= this.options.clock.after(this.options.pollMs, () => void this.#poll());
    } else {
      this.#cancelPoll?.();
      this.#cancelPoll = undefined;
    }
  }

  async #poll(): Promise<void> {
    const [first] = this.#waiting.values();
    this.ledger.invalidate();
    // If this fails, the ledger stays unknown, and the next pass that needs it reports why.
    await this.ledger.load(first?.fence ?? {}).catch(() => undefined);
    this.#cancelPoll = undefined;
    // An owner that was called may have moved to another replica.
    this.#called.clear();
    this.#wake();
  }
}
