import { labelValue } from '../../kinds/names.js';
import { digest } from '../../support/json.js';
import type { Election } from './election.js';
import { LeaseLock } from './lease-lock.js';
import { Seat, type SeatContext } from './seat.js';
import type { Tenure } from './tenure.js';

const groupLabel = 'kube-syncer.dev/lease-group';
const shardsLabel = 'kube-syncer.dev/shards';
const memberLabel = 'kube-syncer.dev/member';

/** Starts the identity under which all replicas with the same number of shards hold the leader Lease. */
export const layoutPrefix = 'shards/';

/**
 * A Lease per shard, shared evenly among the replicas that keep a membership Lease alive.
 *
 * The leader Lease is the gate. Replicas with the same number of shards hold it together, which shuts out those with
 * another number or none. A term lasts only while the shard, the gate and the membership are all held.
 */
export class Sharding implements Election {
  readonly seats: readonly Seat[];
  readonly gate: LeaseLock;
  readonly #membership: LeaseLock;
  readonly #group: string;
  #peers = new Map<string, LeaseLock>();

  constructor(
    private readonly context: SeatContext,
    shards: number,
  ) {
    const { name, identity } = context;
    this.#group = labelValue(name);
    this.gate = new LeaseLock(context, name, `${layoutPrefix}${shards}`, true);
    this.#membership = new LeaseLock(context, `${name}-member-${digest(identity, 16)}`, identity);
    this.seats = Array.from({ length: shards }, (_, shard) => {
      const lock = new LeaseLock(context, `${name}-shard-${shard}`, identity);
      lock.labels = { [groupLabel]: this.#group };
      return new Seat(context, shard, lock);
    });
  }

  locks(): LeaseLock[] {
    return [this.gate, this.#membership, ...this.#peers.values(), ...this.seats.map(({ lock }) => lock)];
  }

  async checkAccess(): Promise<void> {
    await this.context.api.probe('update', this.gate.name);
    await this.context.api.probe('delete', this.#membership.name);
  }

  async round(): Promise<void> {
    await this.#survey();
    const guards = await this.#keepGuards();
    await finishAll(this.seats.map((seat) => seat.keep()));
    if (guards) await this.#balance(guards);
    const dead = [...this.#peers.values()].filter((peer) => peer.blockedForMs === 0);
    await finishAll(dead.map((peer) => peer.remove()));
  }

  async leave(): Promise<void> {
    await finishAll(this.seats.map(({ lock }) => lock.release()));
    await this.#membership.read();
    await this.#membership.remove();
    // A replica joins before it renews the gate. So either the survey shows it, or the release meets a conflict.
    await this.gate.read();
    await this.gate.release(async () => {
      await this.#survey();
      return this.#fellows().length === 0;
    });
  }

  async #survey(): Promise<void> {
    const { api, identity } = this.context;
    const listed = new Map((await api.list(`${groupLabel}=${this.#group}`)).map((one) => [one.metadata.name, one]));
    for (const lock of [this.#membership, ...this.seats.map((seat) => seat.lock)]) {
      const record = listed.get(lock.name);
      listed.delete(lock.name);
      // A Lease that left the list may only have lost its label.
      if (!record && lock.record) await lock.read();
      else lock.observe(record);
    }
    const peers = new Map<string, LeaseLock>();
    for (const [name, record] of listed) {
      if (!name.startsWith(`${this.context.name}-member-`) || !record.metadata.labels?.[memberLabel]) continue;
      const peer = this.#peers.get(name) ?? new LeaseLock(this.context, name, identity);
      peer.observe(record);
      peers.set(name, peer);
    }
    this.#peers = peers;
  }

  /** Renews the membership and then the gate. Returns their tenures if both are held. */
  async #keepGuards(): Promise<Tenure[] | undefined> {
    const state = this.context.stopping.aborted ? 'leaving' : 'active';
    const before = this.#membership.tenure;
    this.#membership.labels = {
      [groupLabel]: this.#group,
      [shardsLabel]: `${this.seats.length}`,
      [memberLabel]: state,
    };
    if (this.#membership.isDue || stateOf(this.#membership) !== state) await this.#membership.claim();
    const membership = this.#membership.tenure;
    // While we were no member, the last one to leave was free to release the gate.
    if (membership !== before) this.gate.abandon('the membership lapsed');
    if (!membership) return undefined;
    if (this.gate.isDue) {
      await this.gate.read();
      await this.gate.claim();
    }
    const gate = this.gate.tenure;
    return gate && [membership, gate];
  }

  /** Moves toward our even share. Shards stay where they are as far as possible. */
  async #balance(guards: readonly Tenure[]): Promise<void> {
    const others = this.#fellows().filter((peer) => stateOf(peer) === 'active');
    const replicas = others.length + 1;
    const rank = others.filter(({ name }) => name < this.#membership.name).length;
    const shards = this.seats.length;
    const share = Math.floor(shards / replicas) + (rank < shards % replicas ? 1 : 0);

    const serving = this.seats.filter((seat) => seat.isServing);
    for (const seat of serving.slice(share)) seat.drain();
    const free = this.seats.filter((seat) => !seat.isBusy && seat.lock.blockedForMs === 0);
    // Replicas start at different places, so that they seldom reach for the same shard.
    const start = Math.floor((rank * free.length) / replicas);
    const wanted = [...free.slice(start), ...free.slice(0, start)].slice(0, Math.max(0, share - serving.length));
    await finishAll(wanted.map((seat) => seat.take(guards)));
  }

  /** The other live replicas with our number of shards. */
  #fellows(): LeaseLock[] {
    const agrees = (peer: LeaseLock): boolean => peer.record?.metadata.labels?.[shardsLabel] === `${this.seats.length}`;
    return [...this.#peers.values()].filter((peer) => peer.blockedForMs > 0 && agrees(peer));
  }
}

function stateOf(member: LeaseLock): string | undefined {
  return member.record?.metadata.labels?.[memberLabel];
}

/** Like `Promise.all`, but leaves no request running into the next round. */
async function finishAll(requests: Promise<void>[]): Promise<void> {
  await Promise.allSettled(requests);
  await Promise.all(requests);
}
