import { defaultCluster } from '../dsl/clusters.js';
import type { Operator } from '../dsl/operator.js';
import { bucketCount } from '../engine/writes/marks.js';
import { isNamespaceName } from '../kinds/names.js';
import type { KubeObject } from '../kinds/wire.js';
import { ConfigError } from '../support/errors.js';
import { clone } from '../support/json.js';
import { deploymentFor } from './deployment.js';
import { namesOfCluster, placedCrds } from './placement.js';
import { rbacFor } from './rbac.js';

/** The options of `manifestsFor`. */
export interface ManifestOptions {
  /** `rbac` includes the ServiceAccount. */
  readonly only?: 'crds' | 'rbac' | undefined;
  /** Where the operator is deployed. `default` unless set. */
  readonly namespace?: string | undefined;
  /** `NAME:latest` by default. */
  readonly image?: string | undefined;
  /** The only namespaces to work in, in place of the operator's own list. */
  readonly watchNamespaces?: readonly string[] | undefined;
  readonly shards?: number | undefined;
  /** 1 by default, or 2 with shards. */
  readonly replicas?: number | undefined;
  /** Gives the CRDs and RBAC for this named cluster, and no Deployment. */
  readonly cluster?: string | undefined;
  /** The path of the operator's module inside the image. */
  readonly module?: string | undefined;
}

/**
 * All that one cluster needs to run an operator, in the order of applying. It covers the named clusters that fall back
 * on this one, since the Deployment gives them no kubeconfig; `fallback: false` keeps a cluster's rules out.
 */
export function manifestsFor(operator: Operator, options: ManifestOptions = {}): KubeObject[] {
  checkOptions(options);
  const { only, namespace = 'default', cluster = defaultCluster, shards } = options;
  const here = namesOfCluster(operator, cluster);
  const crds = (only === 'rbac' ? [] : placedCrds(operator))
    .filter(({ clusters }) => clusters.some((name) => here.includes(name)))
    .map(({ crd }) => crd);
  if (only === 'crds') return crds;

  const watchNamespaces = options.watchNamespaces ?? operator.namespaces;
  const objects = rbacFor(operator, { namespace, watchNamespaces, cluster, sharded: shards !== undefined });
  if (!only && cluster === defaultCluster) objects.push(deploymentFor(operator.name, { ...options, namespace }));
  const labels = { 'app.kubernetes.io/name': operator.name };
  // The copy drops what is undefined, and shares no part that YAML would print as an alias.
  return [...crds, ...objects.map((object) => clone({ ...object, metadata: { ...object.metadata, labels } }))];
}

function checkOptions({ namespace, watchNamespaces, shards, replicas, image }: ManifestOptions): void {
  if (watchNamespaces?.length === 0) throw new ConfigError('watchNamespaces is empty; leave it out to work in all');
  for (const name of [namespace, ...(watchNamespaces ?? [])]) {
    if (name !== undefined && !isNamespaceName(name)) {
      throw new ConfigError(
        `a namespace has at most 63 lower-case letters, digits and "-", not ${JSON.stringify(name)}`,
      );
    }
  }
  if (shards !== undefined && !(Number.isInteger(shards) && shards > 0 && shards <= bucketCount)) {
    throw new ConfigError(`shards must be a whole number from 1 to ${bucketCount}, not ${shards}`);
  }
  if (replicas !== undefined && !(Number.isInteger(replicas) && replicas >= 0)) {
    throw new ConfigError(`replicas must be a whole number, not ${replicas}`);
  }
  if (image !== undefined && !/^\S+$/.test(image)) throw new ConfigError(`${JSON.stringify(image)} is not an image`);
}
