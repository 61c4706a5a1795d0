// One load of the operator under `dev`. A process of its own is the only way to forget a module.
import { createLogger } from '../../runtime/default-logger.js';
import { createManager } from '../../runtime/manager.js';
import { applyAll } from '../cluster/apply-all.js';
import { Workspace } from '../cluster/workspace.js';
import { reportCrashes, reportFailure } from '../failure.js';
import type { FileFlags, LogFlags } from '../flags.js';
import { loadOperator } from '../load.js';
import { readResources } from '../resources.js';
import { logRejections } from '../signals.js';
import { exitWhenFlushed, ignoreClosedPipes } from '../terminal.js';
import { installEveryCrd } from './crds.js';

/** What a worker is started with, as JSON in its only argument. */
export interface Assignment extends FileFlags, LogFlags {
  readonly module: string;
  readonly kubeconfig: string;
}

async function work({ module, kubeconfig, filename, logLevel, logFormat }: Assignment): Promise<void> {
  const logger = createLogger({ level: logLevel, format: logFormat });
  logRejections(logger);
  const operator = await loadOperator(module);
  const inputs = filename && (await readResources(operator, filename));
  // The one control plane stands for every named cluster.
  const named = Object.keys(operator.clusters ?? {}).filter((name) => name !== 'default');
  const clusterKubeconfig = Object.fromEntries(named.map((name) => [name, kubeconfig]));
  const workspace = await Workspace.open(operator, { kubeconfig, clusterKubeconfig });
  const webhooks = await installEveryCrd(workspace, kubeconfig, logger);
  try {
    if (inputs) await applyAll(workspace, inputs);
    process.send?.('applied');
    const manager = await createManager(operator, { ...workspace.options, logger, shutdownTimeoutMs: 2000 });
    await manager.run(stopping.signal);
  } finally {
    await webhooks?.stop();
  }
}

const stopping = new AbortController();
// The channel closes when the parent wants this process to stop, and also when the parent dies.
process.on('disconnect', () => {
  stopping.abort();
  setTimeout(() => process.exit(), 3000);
});
// Ctrl-C reaches the whole process group, and is the parent's to handle.
process.on('SIGINT', () => undefined);
ignoreClosedPipes();
reportCrashes();
await work(JSON.parse(process.argv[2] ?? '') as Assignment).catch((error) => (process.exitCode = reportFailure(error)));
await exitWhenFlushed();
