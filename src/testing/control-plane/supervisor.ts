import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

// Source text rather than a file, so that it runs alike from compiled output, a bundle or a TypeScript loader.
const program = `
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const folder = process.argv[1];
const running = new Map();
let closing = false;

function start({ id, command, args, defaults, log }) {
  const output = fs.openSync(log, 'w');
  const env = { ...defaults, ...process.env };
  const child = spawn(command, args, { cwd: folder, env, stdio: ['ignore', output, output] });
  fs.closeSync(output);
  running.set(id, child);
  const ended = (failure) => {
    if (!running.delete(id)) return;
    console.log(JSON.stringify({ id, failure }));
    if (closing) close();
  };
  child.on('error', (error) => ended(error.message));
  child.on('exit', (code, signal) => ended(code === 0 ? undefined : signal ?? 'exit code ' + code));
}

function close() {
  closing = true;
  for (const child of running.values()) child.kill('SIGKILL');
  if (running.size > 0) return;
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  process.exit();
}

for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'uncaughtException']) process.once(event, close);
process.stdout.on('error', close);
require('node:readline').createInterface({ input: process.stdin }).on('close', close).on('line', (line) => {
  const order = JSON.parse(line);
  if (order.command === undefined) running.get(order.id)?.kill('SIGKILL');
  else if (!closing) start(order);
});
`;

/** How a program ended. */
interface Exit {
  /** Absent after exit code 0. */
  readonly failure?: string;
}

/** A program that a supervisor runs. */
export interface Supervised {
  readonly name: string;
  readonly exited: Promise<Exit>;
  /** What it has printed so far. */
  output(): Promise<string>;
  kill(): Promise<void>;
}

/**
 * Owns a new folder and the programs that run in it. A child process holds both and clears them away when its
 * standard input closes, which the kernel sees to however this process ends.
 */
export class Supervisor {
  readonly folder: string;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #closed: Promise<unknown>;
  readonly #onExit = new Map<number, (exit: Exit) => void>();

  constructor(folderPrefix: string) {
    this.folder = resolve(folderPrefix + randomBytes(6).toString('hex'));
    // Its own process group keeps it out of reach of whatever kills ours.
    this.#child = spawn(process.execPath, ['-e', program, this.folder], {
      detached: true,
      windowsHide: true,
      stdio: ['pipe', 'pipe', 'ignore'],
      env: { ...process.env, NODE_OPTIONS: '' },
    });
    this.#child.stdin.on('error', () => undefined);
    this.#closed = new Promise((resolve) => this.#child.on('close', resolve).on('error', resolve));
    this.#child.on('exit', () => this.#killOrphans());
    createInterface({ input: this.#child.stdout }).on('line', (line) => {
      const { id, ...exit } = JSON.parse(line) as Exit & { id: number };
      this.#onExit.get(id)?.(exit);
    });
    try {
      mkdirSync(this.folder, { mode: 0o700, recursive: true });
    } catch (error) {
      this.#child.stdin.end();
      throw error;
    }
  }

  /** `defaults` are environment variables, which those of this process override. */
  run(name: string, command: string, args: readonly string[], defaults: NodeJS.ProcessEnv = {}): Supervised {
    const id = this.#onExit.size;
    const log = join(this.folder, `${name}.${id}.log`);
    const exited = Promise.race([
      new Promise<Exit>((resolve) => this.#onExit.set(id, resolve)),
      this.#closed.then(() => ({ failure: 'stopped' })),
    ]);
    this.#send({ id, command, args, defaults, log });
    return {
      name,
      exited,
      output: () => readFile(log, 'utf8').catch(() => ''),
      kill: async () => {
        this.#send({ id });
        await exited;
      },
    };
  }

  /** Ends every program and removes the folder. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#closed;
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  #send(order: object): void {
    this.#child.stdin.write(`${JSON.stringify(order)}\n`);
  }

  // If the supervisor itself was killed, its programs are still in its process group.
  #killOrphans(): void {
    if (this.#child.pid === undefined || this.#child.signalCode === null) return;
    try {
      process.kill(-this.#child.pid, 'SIGKILL');
    } catch {
      // The group is already empty.
    }
  }
}

/** The end of a program's output, indented for an error message. */
export function lastLines(output: string): string {
  return output.trimEnd().split('\n').slice(-10).join('\n').replace(/^/gm, '    ');
}
