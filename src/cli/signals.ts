import { constants } from 'node:os';
import { messageOf } from '../support/errors.js';
import type { Logger } from '../support/logger.js';

/** Aborts at the first of these signals. The second ends the process at once, as the signal itself would have. */
export function stopSignal(onStop: () => void, names: readonly NodeJS.Signals[] = ['SIGTERM', 'SIGINT']): AbortSignal {
  const stopping = new AbortController();
  for (const name of names) {
    process.on(name, () => {
      if (stopping.signal.aborted) process.exit(128 + constants.signals[name]);
      onStop();
      stopping.abort();
    });
  }
  return stopping.signal;
}

/** A promise that the author's code forgot to await must not take the other owners down. */
export function logRejections(logger: Logger): void {
  process.on('unhandledRejection', (reason) => {
    // Only the text: an error's other fields can hold a whole request.
    const at = reason instanceof Error ? /^\s+at (.*)/m.exec(reason.stack ?? '')?.[1] : undefined;
    logger.error({ error: messageOf(reason), at }, 'A promise was rejected and nothing awaited it');
  });
}
