import { convert } from '../../conversion/convert.js';
import { defaultCluster } from '../../dsl/clusters.js';
import type { SyncController } from '../../dsl/controller.js';
import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { StoredObject } from '../../kinds/wire.js';
import { freeze } from '../../support/json.js';
import { checked, edited } from '../lifecycle/prepare.js';
import { passesFilter } from '../owner-filter.js';
import type { Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { statusSchemas } from '../pass/report.js';
import { StatusReads } from '../pass/status-reads.js';
import { placedId } from '../target.js';
import type { Unasked } from './candidate.js';
import { ownedKindsOf } from './sites.js';
import { foreseeChildren } from './wishes.js';

/**
 * A child's annotation names the syncer that last wrote it, which may since have been renamed or moved to another
 * controller. This notes the step that wants each child now, if that step keeps its children or is a peer's.
 */
export function withHeirs(pass: Pass, outcomes: Outcomes, children: readonly Unasked[]): readonly Unasked[] {
  const open = children.filter(({ annotation }) => !annotation.keep);
  if (open.length === 0) return children;
  const heirs = new Map<Unasked, Step>();
  const consider = (step: Step, view: Pass | undefined): void => {
    const kinds = ownedKindsOf(step).map(groupKind);
    const ofKind = open.filter((child) => kinds.includes(groupKind(child.object)) && !heirs.has(child));
    if (ofKind.length === 0) return;
    const targets = view && foreseeChildren(view, step, outcomes);
    const named = targets && new Set(targets.map(placedId));
    // A step that cannot tell its names yet is recognised by its key, and so is one that keeps its old children.
    const goesByKey = (!named || step.declaration.deletion === 'keep') && isGone(pass, step.key);
    for (const child of ofKind)
      if (named?.has(placedId(child.target)) === true || (goesByKey && child.annotation.syncer === step.key))
        heirs.set(child, step);
  };

  for (const step of pass.controller.steps) if (step.declaration.deletion === 'keep') consider(step, pass);
  for (const { peer, view } of peersOf(pass)) for (const step of peer.steps) consider(step, view);
  return children.map((child) => ({ ...child, heir: heirs.get(child) }));
}

/** Whether the controller has no syncer of this key. */
export function isGone({ controller }: Pass, syncer: string | undefined): boolean {
  return !controller.steps.some(({ key }) => key === syncer);
}

/** The other controllers that may select the owner, each with the pass as it would see it, if that can be told. */
export function peersOf(pass: Pass): { peer: SyncController; view: Pass | undefined }[] {
  const { scope, controller } = pass;
  return (controller.peers ?? [])
    .filter((peer) => scope.store(peer.cluster ?? defaultCluster) === scope.store() && maySelect(peer, pass))
    .map((peer) => ({ peer, view: asSeenBy(peer, pass) }));
}

// A peer reports the errors of its hooks in its own pass.

function maySelect(peer: SyncController, { controller, handle: { stored } }: Pass): boolean {
  try {
    if (!matchesSelector(peer.selector ?? {}, stored.metadata.labels)) return false;
    return passesFilter(peer, inVersionOf(peer, controller, stored));
  } catch {
    return true;
  }
}

/** The owner as the peer will prepare it, once both controllers have saved their migrations. */
function asSeenBy(peer: SyncController, pass: Pass): Pass | undefined {
  const { controller, handle } = pass;
  try {
    const stored = inVersionOf(peer, controller, afterHook(controller, 'migrate', handle.stored));
    const owner = afterHook(peer, 'defaults', checked(peer.kind, afterHook(peer, 'migrate', stored)).object);
    return { ...pass, owner, statusReads: new StatusReads(owner) };
  } catch {
    return undefined;
  }
}

/** Throws if the operator has no conversion to the peer's version. */
function inVersionOf(
  { kind }: SyncController,
  { conversions = [] }: SyncController,
  owner: StoredObject,
): StoredObject {
  const versions = { conversions, engineStatus: Object.keys(statusSchemas(true)), stored: undefined };
  return freeze(convert(versions, owner, kind.apiVersion)) as StoredObject;
}

function afterHook(controller: SyncController, name: 'migrate' | 'defaults', owner: StoredObject): StoredObject {
  const hook = controller[name];
  return hook ? (freeze(edited(controller.kind, owner, name, hook)) as StoredObject) : owner;
}
