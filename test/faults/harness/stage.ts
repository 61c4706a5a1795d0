import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { doChores } from './chores.js';
import { Crowd } from './crowd.js';
import { Fleet } from './fleet.js';
import { inspect, requireClean, settle } from './invariants.js';
import { Ledger } from './ledger.js';
import type { Rig, Snapshot } from './rig.js';
import { Tenants } from './tenants.js';

const patienceMs = 60_000;

export interface StageOptions {
  seed: number;
  owners: number;
  /** The `concurrency` of every controller. */
  concurrency: number;
  /** The chance of a fault for each request and each watch event. */
  rate: number;
}

/** A crowd and a fleet on a rig, and the ways for a script to let time pass while every invariant is checked. */
export function stage(rig: Rig, { seed, owners, concurrency, rate }: StageOptions) {
  const ledger = new Ledger();
  const users = new Tenants(rig, ledger);
  const fleet = new Fleet(rig, ledger, seed, rate, concurrency);
  const crowd = new Crowd(users, seed, owners);

  /** Checks the invariants and does the cluster's chores. */
  async function tend() {
    fleet.unstall();
    const snapshot = await inspect(users);
    await doChores(users, snapshot);
    return snapshot;
  }

  /** Lets the crowd act first. */
  async function meddle(deeds = 3) {
    for (let deed = 0; deed < deeds; deed++) await crowd.act();
    return tend();
  }

  /** Waits for something, and calls `meanwhile` over and over. `isDone` may give the reasons why not as a list. */
  async function until(what: string, isDone: (snapshot: Snapshot) => unknown, meanwhile: typeof tend = tend) {
    const deadline = performance.now() + patienceMs * fleet.slowness;
    for (;;) {
      const answer = await isDone(await meanwhile());
      const reasons = Array.isArray(answer) ? answer : answer ? [] : ['it has not happened'];
      if (reasons.length === 0) return;
      if (performance.now() > deadline) throw new Error(`Waited in vain for ${what}: ${reasons.join('; ')}`);
      await pause((200 + 10 * owners) * fleet.slowness);
    }
  }

  /** Waits for something that needs the chores to go on, or stalled connections to be ended. */
  async function during<T>(what: string, work: Promise<T>) {
    let isOver = false;
    const end = () => (isOver = true);
    work.then(end, end);
    await until(what, () => isOver);
    return work;
  }

  const untilSettled = () => settle(users, () => pause(300 * fleet.slowness), fleet.slowness);

  /** Runs a script, checks every invariant, and stops the fleet. */
  async function play(command: string, script: () => Promise<void>) {
    try {
      await script();
      fleet.calm();
      await untilSettled();
      requireClean(await fleet.checkConduct());
      await inspect(users);
      const writes = await fleet.writes();
      // These began under the Lease and arrived too late. No client can prevent that; the version lock makes it harmless.
      const late = writes.filter(
        ({ identity, received, operator }) => ledger.leaderAt(received, operator) !== identity,
      );
      return {
        faults: fleet.faults,
        writes: writes.length,
        deletions: ledger.deletions.length,
        lateWrites: late.length,
        slowness: fleet.slowness,
      };
    } catch (cause) {
      const log = join(tmpdir(), `kube-syncer-seed-${seed}-${process.pid}.log`);
      writeFileSync(log, [...ledger.published, ...ledger.crashes].join('\n'));
      const advice = `The operator's output is in ${log}. To reproduce: ${command}`;
      throw new Error(`Seed ${seed} failed.\n${(cause as Error).message}\n${advice}`, { cause });
    } finally {
      await fleet.stop();
    }
  }

  return { rig, ledger, users, fleet, crowd, tend, meddle, until, during, untilSettled, play };
}

export type Stage = ReturnType<typeof stage>;
