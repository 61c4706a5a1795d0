import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { eventually } from './helpers.js';
import { v8Flags } from './v8-flags.js';

/** A path in the repository. */
export const repoPath = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// CI tempts libraries into colouring a pipe.
export const cliEnv = { CI: 'true', FORCE_COLOR: undefined, NO_COLOR: undefined };

export interface CliOptions {
  /** The repository by default. */
  cwd?: string;
  /** Added to the test's own environment. */
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

/** Starts the built command line. It is killed when the test ends, if it still runs. */
export function startCli(args: string[], { cwd = repoPath(''), env, input }: CliOptions = {}) {
  // Unless its input is large, a command ends before the optimizing compiler pays off.
  const flags = (input?.length ?? 0) < 100_000 ? ['--no-opt'] : v8Flags;
  const child = spawn(process.execPath, [...flags, repoPath('dist/cli/main.js'), ...args], {
    cwd,
    env: { ...process.env, ...cliEnv, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => undefined).end(input);

  let hasEnded = false;
  const exited = new Promise<typeof output & { code: number | null }>((resolve) =>
    child.on('close', (code) => {
      hasEnded = true;
      resolve({ code, ...output });
    }),
  );
  /** Sends a signal, and resolves with the exit code and the output. */
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop('SIGKILL')));

  /** Waits until either stream has matched so many times, and gives the last match. Fails if the process ends first. */
  async function waitFor(pattern: RegExp, times = 1) {
    const failure = () => new Error(`No ${pattern} in:\n${output.stdout}${output.stderr}`);
    const match = await eventually(() => {
      const found = [...(output.stdout + output.stderr).matchAll(new RegExp(pattern, 'gm'))][times - 1];
      if (!found && !hasEnded) throw failure();
      return found;
    });
    if (!match) throw failure();
    return match;
  }

  return { child, output, exited, stop, waitFor };
}

/** Runs the built command line to its end, and gives `{ code, stdout, stderr }`. */
export function runCli(args: string[], options?: CliOptions) {
  return startCli(args, options).exited;
}

/** A temporary folder with these files, removed when the test ends. */
export function folderWith(files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'cli-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}
