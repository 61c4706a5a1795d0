import { createEngine, Secret } from 'kube-syncer';
import { Mirror } from '../../../schemas/mirror.js';
import { MysqlCluster } from '../../../schemas/mysql-cluster.js';
import { mirrorController } from '../../../syncers/mirror/index.js';
import { mysqlController } from '../../../syncers/mysql/index.js';
import { doChores } from './chores.js';
import { foreignFinalizer, type Ledger } from './ledger.js';
import { operatorName } from './operator.js';
import { conditionOf, differences, isLiving } from './oracle.js';
import { allOf, type Rig, type Snapshot } from './rig.js';
import { overBudget, siteDifferences } from './sites.js';
import type { Tenants } from './tenants.js';

/** For each invariant, the ways in which it is broken. */
export type Findings = Record<string, string[]>;

export const controllerOf = ({ kind }: { kind: string }) => (kind === Mirror.kind ? mirrorController : mysqlController);

export const ownersIn = (snapshot: Snapshot) => [...allOf(snapshot, MysqlCluster), ...allOf(snapshot, Mirror)];

const isClean = (findings: Findings) => Object.values(findings).every((found) => found.length === 0);

export function requireClean(findings: Findings) {
  const broken = Object.entries(findings).filter(([, found]) => found.length > 0);
  const lines = broken.flatMap(([invariant, found]) => [
    `Broken: ${invariant} (${found.length})`,
    ...found.slice(0, 5).map((finding) => `  ${finding}`),
  ]);
  if (lines.length > 0) throw new Error(lines.join('\n'));
}

/** Takes a snapshot, and checks the invariants that hold at every moment. */
export async function inspect({ rig, ledger }: Tenants): Promise<Snapshot> {
  // A trap may add to these while the snapshot is taken.
  const [bystanders, held] = [[...ledger.bystanders], [...ledger.held]];
  const snapshot = await rig.snapshot();
  for (const secret of allOf(snapshot, Secret)) ledger.notePasswords(secret);
  const isClaim = ({ id }: { id: string }) => id.includes('/persistentvolumeclaims/');
  const shown = [...snapshot.values()].map(({ metadata: { labels, annotations }, status }) =>
    JSON.stringify({ labels, annotations, status }),
  );
  const { released, deletions } = ledger;
  requireClean({
    'nothing that is not ours was deleted, adopted or changed': bystanders.flatMap(([id, { metadata }]) => {
      const now = snapshot.get(id)?.metadata;
      if (now?.uid !== metadata.uid) return `${id} was deleted`;
      return now.resourceVersion === metadata.resourceVersion ? [] : `${id} was changed`;
    }),
    'no wanted child was deleted': deletions.filter((it) => !isClaim(it) && !released.has(it.id)).map(({ id }) => id),
    'no wanted claim was deleted': deletions.filter((it) => isClaim(it) && !released.has(it.uid)).map(({ id }) => id),
    'no generated password changed': [...ledger.passwords].filter(([, values]) => values.size > 1).map(([id]) => id),
    "no one else's finalizer was touched": held.filter(
      (id) => !snapshot.get(id)?.metadata.finalizers?.includes(foreignFinalizer),
    ),
    'no Secret value was shown': ledger.leaks(shown),
    'an upgrade stays within its budget': overBudget(snapshot),
    'the process never crashed': ledger.crashes,
  });
  return snapshot;
}

/** The invariants that hold once the operator has caught up. */
function workLeft(snapshot: Snapshot, ledger: Ledger): Findings {
  const leaving = ownersIn(snapshot).filter((owner) => !isLiving(owner));
  return {
    'the cluster equals what the syncers declare': [
      ...differences(snapshot, ledger),
      ...siteDifferences(snapshot, ledger),
    ],
    'no finalizer is stuck': leaving.flatMap(({ metadata: { name, finalizers } }) =>
      finalizers.filter((each: string) => each !== foreignFinalizer).map((each: string) => `${each} on ${name}`),
    ),
  };
}

/** An owner that a bystander blocks has no plan. The oracle has checked that only those are not ready. */
async function plannedChanges({ home, edge }: Rig, snapshot: Snapshot): Promise<string[]> {
  const clusters = { edge: edge.plane.kubeConfig };
  const engine = await createEngine({ name: operatorName, kubeConfig: home.plane.kubeConfig, clusters });
  const planned: string[] = [];
  for (const owner of ownersIn(snapshot)) {
    if (!isLiving(owner) || conditionOf(owner, 'Ready').status !== 'True') continue;
    await engine.plan(controllerOf(owner), owner).then(
      ({ changes }) => planned.push(...changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`)),
      (error) => planned.push(`${owner.metadata.name}: ${error}`),
    );
  }
  await engine.close();
  return planned;
}

/** Waits until the operator has caught up, or has made no progress for long, and throws if an invariant is broken. */
export async function settle(users: Tenants, eachRound: () => Promise<unknown>, slowness = 1) {
  const { rig, ledger } = users;
  const patienceMs = 60_000 * slowness;
  for (let least = Infinity, progressAt = 0; ;) {
    await eachRound();
    const snapshot = await inspect(users);
    await doChores(users, snapshot);
    const left = workLeft(snapshot, ledger);
    if (isClean(left)) left['the plan is empty'] = await plannedChanges(rig, snapshot);
    const count = Object.values(left).flat().length;
    if (count < least) [least, progressAt] = [count, performance.now()];
    if (count === 0 || performance.now() - progressAt > patienceMs) return requireClean(left);
  }
}
