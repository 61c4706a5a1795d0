import { internals, keepsConditions, keepsInventory } from '../dsl/controller.js';
import type { Operator } from '../dsl/operator.js';
import { statusSchemas } from '../engine/pass/report.js';
import { groupKind, type KindInfo } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { crdFor } from './crd.js';

/** The kinds whose CRDs ship with an operator. */
export function shippedKinds({ crds, controllers }: Operator): KindInfo[] {
  const kinds = crds ?? controllers.map(({ kind }) => kind).filter(({ schema, builtin }) => schema && !builtin);
  return [...new Map(kinds.map((kind) => [groupKind(kind), kind])).values()];
}

/** An operator's CRDs, each with the status fields that the engine keeps for its kind. */
export function crdsOf(operator: Operator): KubeObject[] {
  return shippedKinds(operator).map((kind) => {
    const controllers = operator.controllers
      .map(internals)
      .filter((controller) => groupKind(controller.kind) === groupKind(kind));
    const conditions = controllers.some(keepsConditions);
    const status = controllers.some(keepsInventory) ? statusSchemas(conditions) : undefined;
    return crdFor(kind, { operator: operator.name, status, conditions });
  });
}
