import { groupKind, type KindInfo } from '../kinds/kind.js';
import type { Fault } from '../support/errors.js';
import { didYouMean } from '../support/suggest.js';
import { clustersNamedBy } from './access.js';
import { checkDeclaration, rejectFaults } from './check-declaration.js';
import { clusterFaults, clusterNames, type ClusterSpecs } from './clusters.js';
import { internals, keepsConditions, type Controller } from './controller.js';
import { versionFaults, withOtherVersions, type Conversion } from './conversion.js';
import { hasWebhooks, webhookFaults, type Webhook } from './webhook.js';

/** An RBAC rule. */
export interface Permission {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
  /** Whether the resources have a namespace. Needed only for those of a CRD that the operator does not declare. */
  readonly scope?: 'Cluster' | 'Namespaced';
}

/** A set of controllers that run together. It is the default export of an operator's module. */
export interface Operator {
  /** Names the Lease and the RBAC objects, and is stored on every child. Do not change it after a release. */
  readonly name: string;
  readonly controllers: readonly Controller[];
  /** How the versions of the operator's kinds turn into each other. */
  readonly conversions?: readonly Conversion[];
  /** Admission webhooks, for any kind. */
  readonly webhooks?: readonly Webhook[];
  /** The clusters that syncers may name, beside the operator's own, which is `default`. */
  readonly clusters?: ClusterSpecs;
  /** The only namespaces to work in. All by default. */
  readonly namespaces?: readonly string[];
  /** The kinds whose CRDs ship with the operator. By default, those with a schema and a controller or conversion. */
  readonly crds?: readonly KindInfo[];
  /**
   * Rules that no declaration implies, such as those that an owned Role grants.
   *
   * @example
   * const permissions = [{ apiGroups: [''], resources: ['pods'], verbs: ['get', 'list'] }];
   * defineOperator({ name: 'websites', controllers: [controller], permissions });
   */
  readonly permissions?: readonly Permission[];
  /**
   * The operator's version, in any format. With `rollout`, each owner records the last version that finished syncing
   * it.
   */
  readonly version?: string;
  /**
   * Stages upgrades: a new `version` restarts at most `maxInFlight` owners at a time, and deletes no data of the owners
   * that it already manages without approval. An owner that is not ready again after `progressDeadlineMs`, 10 minutes
   * by default, halts the rollout.
   */
  readonly rollout?: { readonly maxInFlight: number; readonly progressDeadlineMs?: number };
  /** A prom-client `Registry` with your own metrics, which `/metrics` serves after the built-in ones. */
  readonly metrics?: { metrics(): Promise<string> };
}

/**
 * Declares an operator.
 *
 * @example
 * export default defineOperator({ name: 'websites', controllers: [controller] });
 */
export function defineOperator(options: Operator): Operator {
  const subject = `defineOperator(${String((options as Partial<Operator> | undefined)?.name)})`;
  // A registry is a large object with cycles, and only its one method matters here.
  const metrics = options?.metrics && { metrics: { metrics: typeof options.metrics.metrics } };
  checkDeclaration(subject, 'operator', options, metrics);
  const faults = [...clusterFaults(options.clusters ?? {}), ...controllerFaults(options)];
  if (options.controllers.length === 0 && !hasWebhooks(options))
    faults.push({ path: ['controllers'], message: 'must be a list of at least one controller' });
  rejectFaults(subject, [...faults, ...versionFaults(options), ...webhookFaults(options)]);
  return { ...options, controllers: options.controllers.map((controller) => withOtherVersions(options, controller)) };
}

function controllerFaults(operator: Operator): Fault[] {
  const clusters = clusterNames(operator.clusters ?? {});
  const controllers = operator.controllers.map(internals);
  return controllers.flatMap((controller, position) => {
    const earlier = controllers.slice(0, position);
    const messages: string[] = [];
    if (earlier.some(({ name }) => name === controller.name)) {
      messages.push(`another controller is called "${controller.name}": give each its own name`);
    }
    const sameOwners = earlier.filter(
      ({ kind, cluster }) => groupKind(kind) === groupKind(controller.kind) && cluster === controller.cluster,
    );
    if (keepsConditions(controller) && sameOwners.some(keepsConditions)) {
      messages.push(
        `another controller writes the conditions of ${controller.kind.kind}: set conditions: false on one`,
      );
    }
    for (const cluster of clustersNamedBy(controller)) {
      if (!clusters.includes(cluster))
        messages.push(`cluster "${cluster}" is not among clusters${didYouMean(cluster, clusters)}`);
    }
    return messages.map((message) => ({ path: ['controllers', position], message }));
  });
}
