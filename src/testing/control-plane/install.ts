import { accessSync, constants, statSync } from 'node:fs';
import { ConfigError } from '../../support/errors.js';
import { lastLines, type Supervisor } from './supervisor.js';

/** Which binaries are wanted. */
export interface Wanted {
  /** `1.34` for its newest patch, or `1.34.3`. */
  readonly version: string;
  readonly onProgress: (message: string) => void;
  readonly signal?: AbortSignal | undefined;
}

/** Fetches the binaries into the supervisor's folder, and returns the folder that holds them. */
export type Installer = (wanted: Wanted, staging: Supervisor) => Promise<string>;

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Runs a program to its end, and throws what it printed if it fails. */
export async function runToEnd(staging: Supervisor, name: string, command: string, args: string[]): Promise<void> {
  const program = staging.run(name, command, args);
  const { failure } = await program.exited;
  if (failure) throw new ConfigError(`${name} failed (${failure})\n${lastLines(await program.output())}`.trimEnd());
}
