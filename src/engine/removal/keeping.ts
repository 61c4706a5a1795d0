import { groupKind } from '../../kinds/kind.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import type { Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import type { Scope } from '../scope.js';
import { Ownership } from '../writes/ownership.js';
import { retie } from '../writes/retie.js';
import type { Unasked } from './candidate.js';
import { isKeptByPolicy } from './decide.js';
import { declaredSites } from './sites.js';

/**
 * Gives a syncer's new `deletion: 'keep'` to a child that it no longer writes. Otherwise the child would go with its
 * owner, or be pruned once the syncer is gone.
 */
export async function markIfKept(pass: Pass, scope: Scope, child: Unasked, outcomes: Outcomes): Promise<void> {
  const { owner, controller } = pass;
  const { target, object, annotation, isLocal, proof } = child;
  const maker = child.heir ?? controller.steps.find(({ key }) => key === annotation.syncer);
  if (annotation.keep || !isKeptByPolicy(child, controller) || (maker && outcomes.get(maker)?.paused)) return;
  // The operator may patch only the kinds that are still declared, here or by the controller that the syncer moved to.
  const steps = child.heir ? [...controller.steps, child.heir] : controller.steps;
  const declared = declaredSites({ ...pass, controller: { ...controller, steps } });
  const sites = declared.filter(({ store, isRetired }) => store === target.store && !isRetired);
  if (!sites.some(({ kind }) => groupKind(kind) === groupKind(object))) return;

  const terms = { byReference: false, sameCluster: isLocal, adopt: false };
  const edit = (current: StoredObject): KubeObject | undefined =>
    proof(current) ? new Ownership(owner, { ...annotation, keep: true }, terms).apply(current) : undefined;
  await retie(scope, target, object, { owner, edit });
}
