import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { DaemonSet, findCondition, isReady, Lease, type ManagerOptions, type Operator } from 'kube-syncer';
import { expect, onTestFinished } from 'vitest';
import { progressOfOwner } from '../../src/rollout/progress.js';
import { readyStatus } from '../../src/testing/ready-status.js';
import { adminFor } from '../helpers/admin.js';
import { repoPath, runCli } from '../helpers/cli.js';
import { admin, cluster, eventually, newNamespace, type Json } from '../helpers/cluster.js';
import { follow } from '../helpers/follow.js';
import { installCrds, testManager } from '../helpers/operator.js';
import { Shop, shopOperator, type Release } from './shop-operator.js';

export const shopModule = repoPath('test/rollout/shop-operator.ts');

/** With the group, since other tests install another kind of this name on the shared plane. */
export const shops = 'shops.rollout.kube-syncer.dev';

export const imageOf = (set: Json): string => set.spec.template.spec.containers[0].image;
export const conditionOf = (owner: Json, type: string): Json => findCondition(owner.status?.conditions, type);

/** A namespace of Shops that version 1 has brought to rest, with nodes on which every image but `broken` starts. */
export async function fleetOf(count: number, first: Release | Operator = { version: '1' }, { stored = true } = {}) {
  await installCrds(shopOperator({ version: '1' }));
  const namespace = await newNamespace();
  const names = Array.from({ length: count }, (_, index) => `shop-${index}`);
  const nodes = await startNodes(namespace);
  const owners = () => admin.list(Shop, namespace);
  const lastSeenOwners = follow(Shop, namespace);
  let running: Awaited<ReturnType<typeof testManager>>[] = [];

  const fleet = {
    namespace,
    names,
    nodes,
    owners,
    owner: (name: string) => admin.get(Shop, { namespace, name }),
    add: (name: string) => admin.create(Shop, { metadata: { namespace, name }, spec: { stored } }),
    async stop() {
      await Promise.all(running.map((one) => one.stop()));
      running = [];
    },
    /** Starts one more replica. */
    async join(release: Release | Operator, options: ManagerOptions = {}) {
      const operator = 'controllers' in release ? release : shopOperator(release);
      const leaderElection = { namespace, retryPeriodMs: 200 };
      const replica = await testManager(operator, { namespaces: [namespace], leaderElection, ...options });
      running.push(replica);
      return replica;
    },
    /** Replaces all replicas by one. */
    async run(release: Release | Operator, options?: ManagerOptions) {
      await fleet.stop();
      return fleet.join(release, options);
    },
    async idle() {
      for (const { manager } of running) await manager.idle();
    },
    /** Waits until the owners have these states on their way to a version, and no pass is due. */
    async reaches(version: string, states: Record<string, number>) {
      const check = (shops: Json[]) => {
        const counts: Record<string, number> = {};
        for (const progress of shops.map(progressOfOwner)) {
          const state = progress && (progress.target ?? progress.version) === version ? progress.state : 'elsewhere';
          counts[state] = (counts[state] ?? 0) + 1;
        }
        expect(counts).toEqual(states);
      };
      await eventually(async () => {
        check(lastSeenOwners());
        await fleet.idle();
        check(await owners());
      });
    },
    /** The names of the owners whose pods run this image. */
    async on(image: string): Promise<string[]> {
      const sets = await admin.list(DaemonSet, namespace);
      return sets.filter((set) => imageOf(set) === image).map(({ metadata }) => metadata.name);
    },
    async turns(): Promise<Json[]> {
      const lease = await admin.get(Lease, { namespace, name: 'shops-rollout' });
      return JSON.parse(lease?.metadata.annotations['kube-syncer.dev/turns'] ?? '[]');
    },
    cli: (args: string[], release?: Release) =>
      runCli([...args, '-n', namespace, '--kubeconfig', cluster.kubeConfig], {
        env: { SHOP_RELEASE: release && JSON.stringify(release) },
      }),
  };
  await Promise.all(names.map(fleet.add));
  await fleet.run(first);
  await fleet.reaches('1', { done: count });
  return fleet;
}

/** Does the nodes' part, as an audited user. The pods of the owners in `down` never start. */
async function startNodes(namespace: string) {
  const kubeConfig = await cluster.user(randomUUID());
  const node = adminFor(kubeConfig);
  const down = new Set<string>();
  const lastSeenSets = follow(DaemonSet, namespace);
  let isRunning = true;
  const running = (async () => {
    while (isRunning) {
      const sets = lastSeenSets();
      const starting = sets.filter((set) => !isReady(set) && imageOf(set) !== 'broken' && !down.has(set.metadata.name));
      await Promise.allSettled(
        starting.map((set) => {
          // The server refuses a report on pods that have been replaced since.
          const metadata = { resourceVersion: set.metadata.resourceVersion };
          return node.patchStatus(DaemonSet, set.metadata, { metadata, status: readyStatus(set) });
        }),
      );
      // Pods take a while to start, so that the upgrades of several owners overlap.
      await pause(80 + 4 * sets.length);
    }
  })();
  onTestFinished(() => ((isRunning = false), running));
  return {
    kubeConfig,
    down,
    crash(name: string) {
      down.add(name);
      return admin.patchStatus(DaemonSet, { namespace, name }, { status: { numberReady: 0, numberAvailable: 0 } });
    },
  };
}
