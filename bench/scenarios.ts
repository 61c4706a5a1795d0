import { setTimeout as pause } from 'node:timers/promises';
import type { AuditedRequest } from '../src/testing/control-plane/index.js';
import { countRequests, isEventDelivery, type Figures } from './figures.js';
import { OperatorProcess, type Command } from './operator-process.js';
import { timeBusyRepairs, timeIdleRepairs } from './repairs.js';
import type { Stage } from './stage.js';

const quietMs = 1000;
// Above what the profiler's sampling takes, and far below what any work does.
const quietCpuSeconds = 0.1;

/** The scenarios for one operator on one control plane. Those that start it leave it running. */
export class Trial {
  #process: OperatorProcess | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly command: Command,
    private readonly workers: number,
  ) {}

  /** From the start of the process until every owner is `Ready`. */
  async cold(command = this.command): Promise<Figures> {
    const { allReady } = await this.stage.watchOwners();
    const { startedAt } = this.#start(command);
    const readyAt = await allReady;
    const { requests, figures } = await this.#settle();
    const doneAt = requests
      .filter(isEventDelivery)
      .reduce((last, { completed = 0 }) => Math.max(last, completed), readyAt);
    return { seconds: (readyAt - startedAt) / 1000, withEventsSeconds: (doneAt - startedAt) / 1000, ...figures };
  }

  /** From the signal until every owner has had a pass. */
  async resync(): Promise<Figures> {
    const operator = this.#running;
    const [{ cpuSeconds }, startedAt] = [operator, Date.now()];
    operator.resync();
    const seconds = ((await operator.synced()) - startedAt) / 1000;
    return { seconds, ...(await this.#settle(cpuSeconds)).figures };
  }

  /** From the start of a new process until every owner has had a pass. */
  async restart(): Promise<Figures> {
    await this.stop();
    const operator = this.#start();
    const seconds = ((await operator.synced()) - operator.startedAt) / 1000;
    return { seconds, ...(await this.#settle()).figures };
  }

  async repair(): Promise<Figures> {
    const { cpuSeconds } = this.#running;
    const delays = await timeIdleRepairs(this.stage);
    return { ...delays, ...(await this.#settle(cpuSeconds)).figures };
  }

  async busyRepair(): Promise<Figures> {
    const delays = await timeBusyRepairs(this.stage, () => this.#start());
    return { ...delays, ...(await this.#settle()).figures };
  }

  async stop(): Promise<void> {
    await this.#running.stop();
    // What it sent while stopping belongs to no scenario.
    await this.stage.newRequests();
  }

  get #running(): OperatorProcess {
    if (!this.#process) throw new Error('This scenario needs a running operator');
    return this.#process;
  }

  #start(command = this.command): OperatorProcess {
    return (this.#process = new OperatorProcess(command, this.stage, this.workers));
  }

  /** Waits until the operator is quiet, so that late events and the passes that its own writes cause count too. */
  async #settle(cpuBefore = 0): Promise<{ requests: AuditedRequest[]; figures: Figures }> {
    const operator = this.#running;
    let requests: AuditedRequest[] = [];
    for (let isQuiet = false; !isQuiet;) {
      const { cpuSeconds } = operator;
      await pause(quietMs);
      const latest = await this.stage.newRequests();
      requests = requests.concat(latest);
      isQuiet = latest.length === 0 && operator.cpuSeconds - cpuSeconds < quietCpuSeconds;
    }
    const usage = { cpuSeconds: operator.cpuSeconds - cpuBefore, peakMemoryMb: operator.peakMemoryMb };
    return { requests, figures: { ...usage, ...countRequests(requests) } };
  }
}
