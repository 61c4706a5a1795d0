// One replica of both operators, as a process of its own. fleet.ts starts it and gives it orders.
import https from 'node:https';
import { syncBuiltinESMExports } from 'node:module';
import type { Socket } from 'node:net';
import { createManager, type Manager, type ManagerOptions, type Operator } from 'kube-syncer';
import '../../helpers/cheap-tls.js';
import { operator } from './operator.js';
import { siteOperator, sites, type SiteVersion } from './site-operator.js';

export type Orders = typeof orders;

export interface Settings {
  readonly options: ManagerOptions & { leaderElection: object };
  readonly concurrency: number;
}

export interface Usage {
  heapMb: number;
  sockets: number;
  timers: number;
}

// The audit log shows when a write arrived. This adds when it was begun, in a parameter that the server ignores.
const sockets = new Set<Socket>();
const { request } = https;
https.request = ((options: https.RequestOptions) => {
  const stamp = options.method === 'GET' ? '' : `${options.path?.includes('?') ? '&' : '?'}begun=${Date.now()}`;
  return request({ ...options, path: options.path + stamp }).on('socket', (socket) => {
    if (!sockets.has(socket)) sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
}) as typeof request;
syncBuiltinESMExports();

const log = (fields: object, message: string) => console.log(JSON.stringify({ at: Date.now(), message, ...fields }));
const logger = { debug: log, info: log, warn: log, error: log };
const { options, concurrency }: Settings = JSON.parse(process.env.REPLICA_SETTINGS ?? '');
const running = new Map<string, { manager: Manager; stop(): Promise<void> }>();

/** Starts an operator, after stopping its previous version. If it fails, the process ends, which counts as a crash. */
async function deploy(next: Operator, managerOptions: ManagerOptions) {
  await running.get(next.name)?.stop();
  const manager = await createManager(next, { ...managerOptions, logger });
  const stopping = new AbortController();
  const ended = manager.run(stopping.signal);
  running.set(next.name, { manager, stop: () => (stopping.abort(), ended) });
  await manager.started;
}

const orders = {
  deployMain: () => deploy(operator(concurrency), options),
  deploySites: (version: SiteVersion) =>
    deploy(siteOperator(version, concurrency), {
      ...options,
      clusters: {},
      namespaces: [sites],
      leaderElection: { ...options.leaderElection, namespace: sites },
    }),
  // Sent from outside, the signal could land between the check of the Lease and the next statement, which nothing can guard.
  freeze: () => process.kill(process.pid, 'SIGSTOP'),
  async resync(name: string) {
    const { manager } = running.get(name)!;
    manager.resync();
    await manager.idle();
  },
  async measure(): Promise<Usage> {
    await Promise.all([...running.values()].map(({ manager }) => manager.idle()));
    globalThis.gc?.();
    const timers = process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length;
    return { heapMb: process.memoryUsage().heapUsed / 2 ** 20, sockets: sockets.size, timers };
  },
};
process.on('message', async ({ id, order, argument }: { id: string; order: keyof Orders; argument: never }) =>
  process.send?.({ id, answer: await orders[order](argument) }),
);
process.on('disconnect', () => process.exit());
