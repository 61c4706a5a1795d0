import { groupKind } from '../../kinds/kind.js';
import type { KubeObject, StoredObject } from '../../kinds/wire.js';
import { clone } from '../../support/json.js';
import type { Outcomes } from '../pass/outcome.js';
import type { Pass } from '../pass/pass.js';
import { noRestraint } from '../restraint.js';
import type { Scope } from '../scope.js';
import { verbOf } from '../verbs/index.js';
import { converge } from '../writes/converge.js';
import { Ownership } from '../writes/ownership.js';
import type { Unasked } from './candidate.js';

/**
 * Gives a syncer's new `deletion: 'keep'` to a child that it no longer writes. Otherwise the child would go with its
 * owner, or be pruned once the syncer is gone. Deleting an owner is never held, so this does not wait for a rollout.
 */
export async function markIfKept(pass: Pass, scope: Scope, child: Unasked, outcomes: Outcomes): Promise<void> {
  const { target, object, annotation, isLocal, proof } = child;
  const maker = pass.controller.steps.find(({ key }) => key === annotation.syncer);
  if (maker?.declaration.deletion !== 'keep' || outcomes.get(maker)?.paused) return;
  // The operator may patch only the kinds that are still declared.
  const kinds = verbOf(maker.declaration).children?.kinds(maker.declaration);
  if (!kinds?.some((kind) => groupKind(kind) === groupKind(object))) return;

  const terms = { byReference: false, sameCluster: isLocal, adopt: false };
  const desire = (current: StoredObject | undefined): KubeObject | undefined =>
    current?.metadata.uid === object.metadata.uid && proof(current) && !current.metadata.deletionTimestamp
      ? new Ownership(pass.owner, { ...annotation, keep: true }, terms).apply(clone(current))
      : undefined;
  const { change } = await converge(scope.under(noRestraint), target, { from: object, desire });
  if (change) scope.changed(change, pass.owner);
}
