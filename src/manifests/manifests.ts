import { defaultCluster } from '../dsl/clusters.js';
import type { Operator } from '../dsl/operator.js';
import { bucketCount } from '../engine/writes/ownership-annotation.js';
import { isNamespaceName } from '../kinds/names.js';
import type { KubeObject } from '../kinds/wire.js';
import { ConfigError } from '../support/errors.js';
import { clone } from '../support/json.js';
import { webhookObjects, webhookSecret } from '../webhooks/manifests.js';
import { deploymentFor, labelsOf, type OperatorDeployment } from './deployment.js';
import { namesOfCluster, placedCrds } from './placement.js';
import { rbacFor } from './rbac.js';

/** The options of `manifestsFor`. */
export interface ManifestOptions {
  /** `rbac` includes the ServiceAccount. */
  readonly only?: 'crds' | 'rbac' | undefined;
  /** Where the operator is deployed. `default` unless set. */
  readonly namespace?: string | undefined;
  /**
   * Whether to include that Namespace, unless every cluster has it. It is off by default, since people pipe the
   * manifests to `kubectl delete`, and the namespace may be shared.
   */
  readonly createNamespace?: boolean | undefined;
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
  /** The path of a file in the image that calls `runOperator`, to start in place of the command line. */
  readonly bundle?: string | undefined;
  /** Takes the place of the webhooks' Service, for an operator that runs outside the cluster. */
  readonly webhookUrl?: string | undefined;
}

const argoOptions = 'argocd.argoproj.io/sync-options';
const builtinNamespaces = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/**
 * All that one cluster needs to run an operator, in the order of applying. It covers the named clusters that fall back
 * on this one, since the Deployment gives them no kubeconfig; `fallback: false` keeps a cluster's rules out.
 */
export function manifestsFor(operator: Operator, options: ManifestOptions = {}): KubeObject[] {
  checkOptions(options);
  const { only, namespace = 'default', cluster = defaultCluster, shards, webhookUrl: url } = options;
  const here = namesOfCluster(operator, cluster);
  const crds = (only === 'rbac' ? [] : placedCrds(operator, { namespace, url }))
    .filter(({ clusters }) => clusters.some((name) => here.includes(name)))
    .map(({ crd }) => (isTooLargeToAnnotate(crd) ? annotated(crd, { [argoOptions]: 'ServerSideApply=true' }) : crd))
    .map(neverPruned);
  if (only === 'crds') return crds;

  const watchNamespaces = options.watchNamespaces ?? operator.namespaces;
  const objects = rbacFor(operator, { namespace, watchNamespaces, cluster, sharded: shards !== undefined });
  if (cluster === defaultCluster) objects.push(...webhookSecret(operator, { namespace }));
  if (cluster === defaultCluster && !only) {
    objects.push(...webhookObjects(operator, { namespace, url, watchNamespaces }));
    objects.push(deploymentFor(operator, { ...options, namespace }));
  }
  const needsNamespace = !only && options.createNamespace === true && !builtinNamespaces.includes(namespace);
  // The copy drops what is undefined, and shares no part with another object.
  const labelled = objects.map((object) => {
    const labels = { ...object.metadata.labels, ...labelsOf(operator.name) };
    return clone({ ...object, metadata: { ...object.metadata, labels } });
  });
  const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
  return [...(needsNamespace ? [neverPruned(home)] : []), ...crds, ...labelled];
}

/** An installation's objects in the groups that become the files of a chart or a base. */
export function groupsOf(objects: readonly KubeObject[]): {
  crds: KubeObject[];
  deployment: OperatorDeployment;
  others: KubeObject[];
} {
  const deployment = objects.find(({ kind }) => kind === 'Deployment') as OperatorDeployment;
  return {
    crds: objects.filter(isCrd),
    deployment,
    others: objects.filter((one) => !isCrd(one) && one !== deployment),
  };
}

export function isCrd({ kind }: KubeObject): boolean {
  return kind === 'CustomResourceDefinition';
}

export function annotated(object: KubeObject, added: Record<string, string>): KubeObject {
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...added } } };
}

/** A client-side `kubectl apply` copies the object into an annotation, and those may hold 256 KiB in all. */
export function isTooLargeToAnnotate(object: KubeObject): boolean {
  // Go's JSON spells these three characters in six bytes each. The margin covers the annotations' keys.
  return Buffer.byteLength(JSON.stringify(object).replace(/[<>&]/g, '\\u0000')) > 255 * 1024;
}

/** Tells Argo CD and Flux never to delete an object. A Namespace or a CRD would take other objects along. */
function neverPruned(object: KubeObject): KubeObject {
  const options = [object.metadata.annotations?.[argoOptions] ?? [], 'Prune=false', 'Delete=false'].flat();
  return annotated(object, { [argoOptions]: options.join(), 'kustomize.toolkit.fluxcd.io/prune': 'disabled' });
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
