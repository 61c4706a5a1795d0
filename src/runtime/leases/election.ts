import { LeaseLock } from './lease-lock.js';
import { Seat, type SeatContext } from './seat.js';

/** A way for replicas to divide work. Its methods are never called concurrently. */
export interface Election {
  readonly seats: readonly Seat[];
  /** The Lease that a replica must hold, alone or with others, before it may work at all. */
  readonly gate: LeaseLock;
  /** Every Lease whose expiry calls for a round. */
  locks(): LeaseLock[];
  /** Fails if a verb is denied that the first round might not use. */
  checkAccess(): Promise<void>;
  /** Looks at the Leases, then renews, takes and releases what it should. */
  round(): Promise<void>;
  /** Gives everything back, once all work has ended. */
  leave(): Promise<void>;
}

/** One Lease and one leader, by client-go's rules. */
export function leaderElection(context: SeatContext): Election {
  const lock = new LeaseLock(context, context.name, context.identity);
  const seat = new Seat(context, 0, lock);
  return {
    seats: [seat],
    gate: lock,
    locks: () => [lock],
    checkAccess: () => context.api.probe('update', lock.name),
    async round() {
      if (seat.isBusy || lock.tenure) return seat.keep();
      await lock.read();
      await seat.take();
    },
    leave: () => lock.release(),
  };
}
