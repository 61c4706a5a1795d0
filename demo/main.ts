import { startControlPlane, type ControlPlane } from 'kube-syncer/testing';
import { showOffline } from './offline.js';
import { colors, print } from './screen.js';
import { tour } from './tour.js';

const interruption = new AbortController();
const { signal } = interruption;
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interruption.abort());
const interrupted = new Promise((resolve) => signal.addEventListener('abort', resolve));

async function startOrExplain(): Promise<ControlPlane | undefined> {
  print(colors.dim('Starting a throw-away etcd and API server on loopback. Your kube context is not used.'));
  try {
    // There are no nodes to run pods on, so the controller manager would add nothing.
    return await startControlPlane({ controllerManager: false, signal, onProgress: (text) => print(colors.dim(text)) });
  } catch (error) {
    if (!signal.aborted) await showOffline(error);
    return undefined;
  }
}

print(colors.bold('kube-syncer: the MySQL operator of syncers/mysql'));
const plane = await startOrExplain();
if (plane) {
  try {
    await Promise.race([tour(plane, signal), interrupted]);
  } finally {
    await plane.stop();
  }
  print('', colors.dim('Stopped the control plane and removed its files. The code starts at syncers/mysql/index.ts.'));
}
// Requests that were cut off would go on being retried.
if (signal.aborted) process.exit(0);
