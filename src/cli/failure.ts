import { KubeSyncerError, messageOf } from '../support/errors.js';
import { placesIn } from '../support/stack.js';
import { noteError } from './terminal.js';
import { InputError, UnreadableError } from '../yaml/input-error.js';

export const exitCodes = { fine: 0, invalid: 1, changes: 1, error: 2 } as const;

/** The module or the resources are at fault, and not the command's usage or its surroundings. */
export class InvalidError extends KubeSyncerError {
  constructor(readonly problems: readonly string[]) {
    super(problems.join('\n'));
  }
}

/** Tells the user what went wrong, and gives the exit code for it. */
export function reportFailure(error: unknown): number {
  for (const problem of error instanceof InvalidError ? error.problems : [messageOf(error)]) noteError(problem);
  const isInvalid =
    error instanceof InvalidError || (error instanceof InputError && !(error instanceof UnreadableError));
  return isInvalid ? exitCodes.invalid : exitCodes.error;
}

/**
 * Node prints an error that nothing catches with its message and all its fields, such as the arguments of a `spawn`.
 * Those may quote a Secret, so the process ends before that, with only the error's type and places.
 */
export function reportCrashes(): void {
  process.on('uncaughtExceptionMonitor', (thrown: unknown) => {
    // Node prints nothing if the author handles such errors.
    if (process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
    const { name, code, syscall }: Partial<NodeJS.ErrnoException> = thrown instanceof Error ? thrown : {};
    const type = [name ?? typeof thrown, code, syscall].filter(Boolean).join(', ');
    const what = `nothing caught an error (${type}). Its message is left out, as it could quote a Secret`;
    noteError([what, ...placesIn(thrown)].join('\n  at '));
    process.exit(exitCodes.error);
  });
}
