import { fork } from 'node:child_process';
import { once } from 'node:events';
import { relative } from 'node:path';
import { note } from '../terminal.js';
import { watchSources } from './sources.js';
import type { Assignment } from './worker.js';

// A worker that is stuck in the author's code cannot notice that it should stop.
const patienceMs = 5000;

/** Runs the operator until the signal aborts, anew after every save. The `-f` files are applied again when one is saved. */
export async function runAndReload(
  assignment: Assignment,
  inputFiles: readonly string[],
  stopping: AbortSignal,
): Promise<void> {
  let { filename } = assignment;
  const stopped = once(stopping, 'abort');
  while (!stopping.aborted) {
    const saved = new Promise<string>((resolve) => {
      const unwatch = watchSources(assignment.module, inputFiles, (file) => {
        unwatch();
        resolve(file);
      });
    });
    const stopWorker = startWorker({ ...assignment, filename }, () => (filename = undefined));
    const cause = await Promise.race([saved, stopped]);
    if (typeof cause === 'string') note(`${relative('.', cause)} changed; reloading`);
    await stopWorker();
    if (inputFiles.some((file) => file === cause)) filename = assignment.filename;
  }
}

function startWorker(assignment: Assignment, onApplied: () => void): () => Promise<void> {
  // Whatever the author's own code starts must find the local cluster too.
  const env = { ...process.env, KUBECONFIG: assignment.kubeconfig };
  const worker = fork(new URL('worker.js', import.meta.url), [JSON.stringify(assignment)], { env });
  const exited = once(worker, 'exit');
  const report = (): void => note('The operator is not running; save a file to try again');
  worker.on('message', onApplied).on('exit', report);
  return async () => {
    worker.off('exit', report);
    if (worker.connected) worker.disconnect();
    const timer = setTimeout(() => worker.kill('SIGKILL'), patienceMs);
    await exited;
    clearTimeout(timer);
  };
}
