import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lastLines } from '../src/testing/control-plane/supervisor.js';
import type { Stage } from './stage.js';

/** A program and its first arguments. */
export type Command = readonly [string, ...string[]];

// Linux counts CPU time in hundredths of a second, whatever the kernel's own tick.
const ticksPerSecond = 100;

/** A running operator. operators/harness.ts describes its side; it ends with this process, when its input closes. */
export class OperatorProcess {
  readonly startedAt: number;
  readonly #child: ChildProcess;
  #isStopping = false;

  constructor([program, ...args]: Command, stage: Stage, workers: number) {
    // Beside the kubeconfig, so that it goes with the control plane.
    const logFile = join(dirname(stage.kubeConfig), 'operator.log');
    const log = openSync(logFile, 'w');
    const flags = [`--kubeconfig=${stage.kubeConfig}`, `--workers=${workers}`, `--owners=${stage.owners.length}`];
    this.startedAt = Date.now();
    this.#child = spawn(program, [...args, ...flags], { stdio: ['pipe', 'pipe', log] });
    closeSync(log);
    this.#child.stdout?.resume();
    this.#child.on('error', stage.fail).on('exit', (code, signal) => {
      if (this.#isStopping) return;
      stage.fail(new Error(`The operator ended (${signal ?? code}):\n${lastLines(readFileSync(logFile, 'utf8'))}`));
    });
    stage.beforeClosing(() => {
      this.#isStopping = true;
      this.#child.kill('SIGKILL');
    });
  }

  /** User and system time of all threads so far. */
  get cpuSeconds(): number {
    const fields = this.#proc('stat')
      .replace(/^.*\) /, '')
      .split(' ');
    return (Number(fields[11]) + Number(fields[12])) / ticksPerSecond;
  }

  get peakMemoryMb(): number {
    return (Number(/^VmHWM:\s*(\d+)/m.exec(this.#proc('status'))?.[1]) * 1024) / 1e6;
  }

  /** The time at which the operator next says that every owner has had a pass. */
  synced(): Promise<number> {
    return new Promise((resolve) => this.#child.stdout?.once('data', () => resolve(Date.now())));
  }

  resync(): void {
    this.#child.kill('SIGUSR2');
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#child.stdin?.end();
    await once(this.#child, 'exit');
  }

  #proc(file: string): string {
    return readFileSync(`/proc/${this.#child.pid}/${file}`, 'utf8');
  }
}
