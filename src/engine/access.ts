import { accessOfUses, kindAndCluster, readVerbs, type Access } from '../dsl/access.js';
import { defaultCluster } from '../dsl/clusters.js';
import { keepsInventory, type AnyController, type PlainController, type SyncController } from '../dsl/controller.js';
import { isContainer } from './removal/consequences.js';
import { verbOf } from './verbs/index.js';

interface Derived {
  /** Whether it gives children a reference to the owner. */
  readonly refersToOwner: boolean;
  readonly patchesOwner: boolean;
  readonly writesStatus: boolean;
  readonly others: Access[];
}

/** All that a controller touches, found without calling any of the author's functions. */
export function accessOf(controller: AnyController, clusterNames: readonly string[]): Access[] {
  const { kind, selector, uses, finalize, retiredFinalizers, cluster: home = defaultCluster } = controller;
  const owner = { kind, cluster: home };
  const derived =
    controller.type === 'syncers' ? ofSyncers(controller, home, clusterNames) : ofReconcile(controller, home);
  const patchesOwner = derived.patchesOwner || Boolean(finalize ?? retiredFinalizers);
  const refersToOwner = derived.refersToOwner || (uses?.owns ?? []).length > 0;
  return [
    { ...owner, verbs: patchesOwner ? [...readVerbs, 'patch'] : readVerbs, cache: 'objects', selector },
    ...(derived.writesStatus ? [{ ...owner, verbs: ['patch'], subresource: 'status' } as const] : []),
    // A reference that blocks its owner's deletion needs this wherever the server enforces owner permissions.
    ...(refersToOwner ? [{ ...owner, verbs: ['update'], subresource: 'finalizers' } as const] : []),
    ...accessOfUses(uses).map((access) => ({ ...access, cluster: access.cluster ?? home })),
    ...derived.others,
  ];
}

function ofSyncers(controller: SyncController, home: string, clusterNames: readonly string[]): Derived {
  const declarations = controller.steps.map(({ declaration }) => declaration);
  const declared = declarations.flatMap((declaration) => {
    const { cluster = home } = declaration;
    const clusters = typeof cluster === 'string' ? [cluster] : clusterNames;
    const accesses = verbOf(declaration).access(declaration);
    return accesses.flatMap((access) =>
      (access.cluster ? [access.cluster] : clusters).map((name) => ({ ...access, cluster: name })),
    );
  });
  const retired = (controller.retired ?? []).map((use): Access => {
    const { kind, cluster } = kindAndCluster(use, home);
    // A Namespace or a CRD that holds a kept child is patched, so that it does not go with its owner.
    const verbs = [...readVerbs, ...(isContainer(kind) ? ['patch'] : []), 'delete'];
    return { kind, cluster, verbs, cache: 'children', optional: true };
  });
  return {
    refersToOwner: declarations.some(
      (one) => (verbOf(one).children && one.deletion !== 'keep') ?? one.uses?.owns?.length,
    ),
    // A finalizer that an earlier version added has to be removable, so a custom owner is always patchable.
    patchesOwner:
      keepsInventory(controller) ||
      Boolean(controller.migrate ?? controller.retired ?? controller.teardown) ||
      declarations.some((declaration) => verbOf(declaration).writesOwner?.(declaration, controller.kind)),
    writesStatus: keepsInventory(controller) || controller.status !== undefined,
    others: [...declared, ...retired],
  };
}

function ofReconcile({ watches = [] }: PlainController, home: string): Derived {
  const others = watches.map(({ kind, cluster = home, selector }): Access => ({
    kind,
    cluster,
    selector,
    verbs: readVerbs,
    cache: 'objects',
  }));
  return { refersToOwner: false, patchesOwner: false, writesStatus: false, others };
}
