import { Console } from 'node:console';
import { Readable } from 'node:stream';
import { vi } from 'vitest';
import * as load from '../../src/cli/load.js';
import { createProgram } from '../../src/cli/program.js';
import { cliEnv, type CliOptions } from './cli.js';

/**
 * Like `runCli`, but in this process, which costs a tenth as much. Calls must not overlap. Use `runCli` to test wrong
 * usage, signals, pipes, or how a module is loaded.
 */
export async function callCli(args: string[], { env, input = '' }: Omit<CliOptions, 'cwd'> = {}) {
  const output = { stdout: '', stderr: '' };
  const before = { env: process.env, console };
  const spies = [
    // Vitest loads the module, since jiti would compile a second copy of the library for it.
    vi.spyOn(load, 'loadOperator').mockImplementation(async (module) => (await import(module)).default),
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(input)]) as typeof process.stdin),
    ...(['stdout', 'stderr'] as const).map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text) => ((output[name] += String(text)), true)),
    ),
  ];
  process.env = { ...process.env, ...cliEnv, ...env };
  globalThis.console = new Console(process.stdout, process.stderr);
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    return { code: process.exitCode, ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
    [process.env, globalThis.console, process.exitCode] = [before.env, before.console, undefined];
  }
}
