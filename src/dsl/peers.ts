import { groupKind } from '../kinds/kind.js';
import { internals } from './controller.js';
import { conversionsOf } from './conversion.js';
import type { Operator } from './operator.js';

/**
 * Tells each controller of syncers about the others of its kind, because the engine never sees the operator. This
 * copies them, so it is no part of `defineOperator`, whose callers may compare its controllers with their own.
 */
export function withPeers(operator: Operator): Operator {
  const all = operator.controllers.map(internals);
  const syncing = all.filter((one) => one.type === 'syncers');
  const controllers = all.map((controller) => {
    const peers = syncing.filter((one) => one !== controller && groupKind(one.kind) === groupKind(controller.kind));
    const conversions = conversionsOf(operator, controller.kind);
    return controller.type === 'syncers' ? { ...controller, peers, conversions } : controller;
  });
  return { ...operator, controllers };
}
