import { CustomResourceDefinition, Namespace } from '../../kinds/builtin.js';
import { groupKind, groupOf } from '../../kinds/kind.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { equal } from '../../support/json.js';
import { isDenied } from '../failure.js';
import { syncedIn, type Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { askAgainAfterMs, type Scope } from '../scope.js';
import { placedId, targetOf, type Target } from '../target.js';
import { read } from '../writes/converge.js';
import { annotationOf, identify, keptKindsIn, operatorLabel, setKeptKinds } from '../writes/ownership-annotation.js';
import { canReference, isOwnedBy, Ownership, provenAnnotation } from '../writes/ownership.js';
import { retie } from '../writes/retie.js';
import type { Unasked } from './candidate.js';
import { isContainer } from './consequences.js';
import { isKeptByPolicy } from './decide.js';
import { declaredSites } from './sites.js';

// A Namespace or a CRD takes its contents along, and a later pass may be unable to find a kept child in it. So the
// container itself records the kinds of its kept children. While it records any, it has no owner reference and is not
// pruned. A kind is struck off only when the server shows that none is left.

/** A Namespace or CRD, and the kinds of the kept children that the pass has seen in it. */
interface Container {
  readonly target: Target;
  readonly seen: Set<string>;
  readonly isRetired: boolean;
}

/** Adds the kinds of the kept children that the steps have written. It is for a failed pass, which has no search. */
export async function recordKeptKinds(pass: Pass, scope: Scope, outcomes: Outcomes): Promise<void> {
  for (const container of containersOf(pass, outcomes, []))
    await update(pass, scope, container, () => Promise.resolve(true)).catch(excusing(container));
}

/** Brings the records up to date after a search. Gives the children that it found, as they are now. */
export async function reviewKeptKinds(
  pass: Pass,
  scope: Scope,
  outcomes: Outcomes,
  children: readonly Unasked[],
): Promise<Unasked[]> {
  const updated = new Map<string, StoredObject>();
  for (const container of containersOf(pass, outcomes, children)) {
    const stays = (kind: string): Promise<boolean> => mayStillHold(pass, container.target, kind);
    const object = await update(pass, scope, container, stays).catch(excusing(container));
    if (object) updated.set(object.metadata.uid, object);
  }
  return children.map((child) => ({ ...child, object: updated.get(child.object.metadata.uid) ?? child.object }));
}

/** The containers that hold a kept child or have a record, among the kinds that are owned or retired. */
function containersOf(pass: Pass, outcomes: Outcomes, children: readonly Unasked[]): Container[] {
  const sites = declaredSites(pass).filter(({ kind }) => isContainer(kind));
  if (sites.length === 0) return [];
  const containers = new Map<string, Container>();
  const note = (target: Target, kinds: readonly string[]): void => {
    const site = sites.find(({ store, kind }) => store === target.store && groupKind(kind) === groupKind(target.kind));
    if (!site) return;
    const container = containers.get(placedId(target)) ?? { target, seen: new Set(), isRetired: site.isRetired };
    for (const kind of kinds) container.seen.add(kind);
    containers.set(placedId(target), container);
  };
  // An item that fails after its write is not among the synced.
  const written = pass.scope.changes.flatMap(({ target, after }) => (after ? { target, object: after } : []));
  const ours = [...written, ...syncedIn(outcomes)].filter(({ object }) => isChildOf(pass, object));
  const kept = [
    ...ours.filter(({ object }) => annotationOf(object)?.keep),
    ...children.filter((child) => isKeptByPolicy(child, pass.controller)),
  ];
  for (const { target } of kept)
    for (const container of containersAround(target)) note(container, [groupKind(target.kind)]);
  for (const { target, object } of [...ours, ...children]) if (keptKindsIn(object).length > 0) note(target, []);
  return [...containers.values()];
}

/** The RBAC for a retired kind may not have been applied yet, and the operator has to keep working. */
function excusing({ isRetired }: Container): (error: unknown) => undefined {
  return (error) => {
    if (!isRetired || !isDenied(error)) throw error;
  };
}

function containersAround({ syncer, store, kind, key: { namespace } }: Target): Target[] {
  const crd = { name: `${kind.plural}.${groupOf(kind)}` };
  return [
    ...(namespace === undefined ? [] : [targetOf(syncer, store, Namespace, { name: namespace })]),
    ...(groupOf(kind).includes('.') ? [targetOf(syncer, store, CustomResourceDefinition, crd)] : []),
  ];
}

function isChildOf({ scope, controller, owner }: Pass, object: StoredObject): boolean {
  return provenAnnotation(object, scope.operator, owner.metadata.uid)?.controller === controller.name;
}

/** Gives the container as it is afterwards. `stays` is asked about the recorded kinds of which the pass saw no child. */
async function update(
  pass: Pass,
  scope: Scope,
  { target, seen }: Container,
  stays: (kind: string) => Promise<boolean>,
): Promise<StoredObject | undefined> {
  const { owner, controller, handle } = pass;
  const object = await read(scope, target, 'children');
  const annotation = object && isChildOf(pass, object) ? annotationOf(object) : undefined;
  if (!object || !annotation?.syncer) return undefined;
  const gone = new Set<string>();
  for (const kind of keptKindsIn(object)) if (!seen.has(kind) && !(await stays(kind))) gone.add(kind);

  const sameCluster = target.store === scope.store();
  const byReference = sameCluster && canReference(owner, undefined);
  const terms = { byReference, sameCluster, adopt: false, otherVersions: controller.kind.otherVersions };
  const edit = (current: StoredObject): KubeObject | undefined => {
    const kinds = [...new Set([...keptKindsIn(current), ...seen])].filter((kind) => !gone.has(kind)).sort();
    // After a rollback, release 0.1 puts the owner reference back and leaves the record.
    const isRight = equal(kinds, keptKindsIn(current)) && !(kinds.length > 0 && isOwnedBy(current, owner));
    if (isRight || !equal(annotationOf(current), annotation) || !isChildOf(pass, current)) return undefined;
    return new Ownership(owner, annotation, terms).apply(setKeptKinds(current, kinds));
  };
  const { syncer } = annotation;
  // The container may get its owner reference back, which must not undo an orphaning delete of the owner.
  const beforeWrite = (): Promise<void> => (gone.size > 0 ? handle.confirm(syncer, { anew: true }) : Promise.resolve());
  return retie(scope, { ...target, syncer }, object, { owner, edit, beforeWrite });
}

/** False only if the server lists the kind, and shows no kept child of the owner's in the container. */
async function mayStillHold(pass: Pass, container: Target, kind: string): Promise<boolean> {
  const { scope, owner } = pass;
  const site = declaredSites(pass).find((one) => one.store === container.store && groupKind(one.kind) === kind);
  // A settled owner must cost no request, so an answer that keeps the record is believed for a while.
  const key = `holds ${owner.metadata.uid} ${placedId(container)} ${kind}`;
  if (!site || scope.memory.has(key)) return true;
  const namespace = groupKind(container.kind) === 'Namespace' ? container.key.name : undefined;
  const objects = await site.store
    .list(site.kind, { namespace, selector: { [operatorLabel]: scope.operator }, isExhaustive: true }, 'server')
    .catch(() => undefined);
  const isKept = (object: StoredObject): boolean =>
    annotationOf(object)?.keep === true && annotationOf(object)?.owner === identify(owner, owner.metadata);
  if (objects && !objects.some(isKept)) return false;
  scope.memory.set(key, 'yes', { ttl: askAgainAfterMs });
  return true;
}
