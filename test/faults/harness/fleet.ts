import { ok } from 'node:assert';
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Json } from '../../helpers/admin.js';
import type { Findings } from './invariants.js';
import type { Ledger } from './ledger.js';
import { faultTypes, startFaultProxy, type FaultProxy, type Obstacle, type ProxiedRequest } from './proxy.js';
import { operatorName } from './operator.js';
import type { Orders, Settings } from './replica.js';
import { measureSlowness, tenants, type ClusterName, type Rig } from './rig.js';
import { sites } from './site-operator.js';
import { bothClusters } from './tenants.js';
import { eventually, writes } from '../../helpers/helpers.js';
import { v8Flags } from '../../helpers/v8-flags.js';

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Sees each write on its way to a server. */
export interface Interceptor {
  hold?(request: ProxiedRequest, sender: string): Promise<unknown> | undefined;
  rewrite?(request: ProxiedRequest): string | undefined;
}

type Obstruction = (cluster: ClusterName, request: ProxiedRequest) => Obstacle | undefined;

interface Replica {
  readonly identity: string;
  readonly proxies: Record<ClusterName, FaultProxy>;
  isAlive(): boolean;
  ask(order: keyof Orders, argument?: string): Promise<Json>;
  /** Ends a `freeze`. */
  wake(): void;
  kill(): Promise<void>;
}

/** The operator's processes. Each has its own users and proxies, so every request can be traced to one. */
export class Fleet {
  readonly interceptors = new Set<Interceptor>();
  /** Deadlines stretch by this much, or on a busy machine no replica would hold the Lease long enough to work. */
  readonly slowness = measureSlowness();
  readonly #replicas: Replica[] = [];
  readonly #proxies: FaultProxy[] = [];
  #obstruction: Obstruction | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly ledger: Ledger,
    private readonly seed: number,
    private rate: number,
    private readonly concurrency: number,
  ) {}

  /** Starts a process, and resolves once both operators in it have filled their caches. */
  async start() {
    const identity = `replica-${randomUUID().slice(0, 8)}`;
    const proxies = { home: await this.#startProxy('home', identity), edge: await this.#startProxy('edge', identity) };
    const second = 1000 * this.slowness;
    const timing = { leaseDurationMs: 4 * second, renewDeadlineMs: 3.5 * second, retryPeriodMs: 0.4 * second };
    const options: Settings['options'] = {
      kubeConfig: proxies.home.kubeConfig,
      clusters: { edge: proxies.edge.kubeConfig },
      requestTimeoutMs: 2 * second,
      startupTimeoutMs: 120 * second,
      leaderElection: { identity, namespace: tenants, ...timing },
    };
    const child = fork(local('../../../node_modules/.bin/jiti'), [local('replica.ts')], {
      execArgv: ['--expose-gc', ...v8Flags],
      env: { ...process.env, REPLICA_SETTINGS: JSON.stringify({ options, concurrency: this.concurrency }) },
      silent: true,
    });
    const { crashes } = this.ledger;
    createInterface(child.stdout!).on('line', (line) => this.ledger.publish(line));
    // Nothing belongs here: not a stack, and not a warning of Node's about leaked listeners.
    createInterface(child.stderr!).on('line', (line) => crashes.push(`${identity}: ${line}`));
    let isKilled = false;
    const ended = once(child, 'close').then(([code, signal]) => {
      if (!isKilled) crashes.push(`${identity} ended with ${signal ?? code}`);
    });
    const replica: Replica = {
      identity,
      proxies,
      isAlive: () => !isKilled,
      wake: () => void child.kill('SIGCONT'),
      async ask(order, argument) {
        const id = randomUUID();
        const messages = on(child, 'message', { signal: AbortSignal.timeout(300_000), close: ['close'] });
        child.send({ id, order, argument });
        for await (const [message] of messages) if (message.id === id) return message.answer;
      },
      kill() {
        isKilled = true;
        child.kill('SIGKILL');
        return ended;
      },
    };
    this.#replicas.push(replica);
    await Promise.all([replica.ask('deployMain'), replica.ask('deploySites', this.ledger.siteVersion)]);
    return replica;
  }

  get living(): Replica[] {
    return this.#replicas.filter((replica) => replica.isAlive());
  }

  /** The leader of the MySQL and mirror operator. */
  get leader(): Replica | undefined {
    return this.leaderOf(operatorName);
  }

  /** The last to hold an operator's Lease, if it lives. */
  leaderOf(operator: string): Replica | undefined {
    const holder = this.ledger.leaderAt(Infinity, operator);
    return this.living.find(({ identity }) => identity === holder);
  }

  /** Puts obstacles in the way of every replica, or with no argument takes them away. */
  obstruct(obstruction?: Obstruction) {
    this.#obstruction = obstruction;
    for (const proxy of this.#proxies) proxy.endObstructedWatches();
  }

  get faults() {
    const total = (type: (typeof faultTypes)[number]) =>
      this.#proxies.reduce((sum, { counts }) => sum + counts[type], 0);
    return Object.fromEntries(faultTypes.map((type) => [type, total(type)]));
  }

  unstall() {
    for (const proxy of this.#proxies) proxy.unstall();
  }

  calm() {
    this.rate = 0;
    for (const proxy of this.#proxies) proxy.calm();
  }

  /** From the audit logs, without those to Leases. */
  async writes() {
    const all = [];
    for (const { identity, proxies } of this.#replicas) {
      for (const cluster of bothClusters) {
        for (const write of writes(await this.rig[cluster].plane.requests(proxies[cluster].kubeConfig))) {
          const begun = Number(/begun=(\d+)/.exec(write.uri)?.[1]);
          ok(begun > 0, `${write.uri} does not say when it was begun`);
          const id = `${cluster}/${write.namespace}/${write.resource}/${write.name}`;
          const operator = write.namespace === sites ? sites : operatorName;
          if (write.resource !== 'leases') all.push({ ...write, identity, id, begun, operator });
        }
      }
    }
    return all;
  }

  /**
   * Has the leader go over every owner, which must write nothing. An owner that a bystander blocks goes on trying
   * to create its child, and reporting that.
   */
  async checkConduct(): Promise<Findings> {
    const { ledger } = this;
    let noise: string[] = [];
    // The first rounds may meet the end of the work.
    for (let round = 0; round < 5 && (round === 0 || noise.length > 0); round++) {
      const since = Date.now();
      for (const operator of [operatorName, sites]) {
        const leader = await eventually(() => this.leaderOf(operator) ?? Promise.reject(new Error('No replica leads')));
        await leader.ask('resync', operator);
      }
      const blocked = [...ledger.bystanders.values()].map(({ metadata }) => metadata.name);
      noise = (await this.writes())
        .filter(({ begun, id, code }) => begun >= since && !(code === 409 && ledger.bystanders.has(id)))
        .filter(
          ({ resource, name = '' }) =>
            resource !== 'events' || !blocked.some((it) => it.startsWith(`${name.split('.')[0]}-`)),
        )
        .map(({ verb, id, code }) => `${verb} ${id}: ${code}`);
    }
    return {
      'the operator is quiet again': noise,
      'a deposed leader started no write': (await this.writes()).flatMap(({ identity, verb, id, begun, operator }) => {
        const leader = ledger.leaderAt(begun, operator);
        return leader === identity ? [] : `${identity} began to ${verb} ${id} under ${leader}`;
      }),
    };
  }

  async stop() {
    await Promise.all(this.#replicas.map((replica) => replica.kill()));
    await Promise.all(this.#proxies.map((proxy) => proxy.close()));
  }

  async #startProxy(cluster: ClusterName, identity: string) {
    const proxy = await startFaultProxy(this.rig[cluster].plane, {
      seed: this.seed * 1000 + this.#proxies.length,
      rate: this.rate,
      obstacle: (request) => this.#obstruction?.(cluster, request),
      beforeForward: async (request) => {
        if (request.isWrite) await Promise.all([...this.interceptors].map(({ hold }) => hold?.(request, identity)));
      },
      rewrite: (request) =>
        request.body ? [...this.interceptors].map(({ rewrite }) => rewrite?.(request)).find(Boolean) : undefined,
      afterWrite: this.ledger.recorder(cluster),
    });
    this.#proxies.push(proxy);
    return proxy;
  }
}
