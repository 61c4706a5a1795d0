import { convertedKinds } from '../dsl/conversion.js';
import type { Operator } from '../dsl/operator.js';
import { hasWebhooks, webhooksOf } from '../dsl/webhook.js';
import { CustomResourceDefinition, Secret } from '../kinds/builtin.js';
import { groupOf, type Resource } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { configurationKinds, configurationsFor } from './configurations.js';
import { serviceName, servicePort, webhookPort, type Endpoint } from './endpoint.js';

/** Where an operator is deployed, and the only namespaces that it works in. */
interface Deployed extends Endpoint {
  readonly watchNamespaces?: readonly string[] | undefined;
}

/** Verbs on one resource, in one namespace or, without one, in the whole cluster. */
export interface Grant {
  readonly namespace: string | undefined;
  readonly group: string;
  readonly resource: string;
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[] | undefined;
}

const portName = 'webhooks';

/** What the operator's container needs in order to serve webhooks. */
export function webhookContainer(operator: Operator): { args: string[]; ports: object[] } {
  if (!hasWebhooks(operator)) return { args: [], ports: [] };
  return { args: [`--webhook-bind-address=:${webhookPort}`], ports: [{ name: portName, containerPort: webhookPort }] };
}

/** The Secret for the certificates. It ships empty, because RBAC cannot confine a `create` to one name. */
export function webhookSecret(operator: Operator, { namespace }: Deployed): KubeObject[] {
  if (!hasWebhooks(operator)) return [];
  return [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: serviceName(operator), namespace } }];
}

/** The Service and the webhook configurations. */
export function webhookObjects(operator: Operator, { namespace, url, watchNamespaces }: Deployed): KubeObject[] {
  if (!hasWebhooks(operator)) return [];
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: serviceName(operator), namespace },
    spec: {
      selector: { 'app.kubernetes.io/name': operator.name },
      // A named port keeps out the pods of an earlier release, which serve no webhooks.
      ports: [{ name: 'https', port: servicePort, targetPort: portName }],
    },
  };
  return [service, ...configurationsFor(operator, { namespace, url, namespaces: watchNamespaces })];
}

/** What serving webhooks takes: certificates, CA bundles, storage migration and the hooks' reads. */
export function webhookGrants(operator: Operator, { namespace, watchNamespaces }: Deployed): Grant[] {
  if (!hasWebhooks(operator)) return [];
  const on = (kind: Resource, verbs: string[], name?: string): Grant => ({
    namespace: undefined,
    group: groupOf(kind),
    resource: kind.plural,
    verbs,
    resourceNames: name === undefined ? undefined : [name],
  });
  const whereWatched = (kind: Resource, verbs: string[]): Grant[] =>
    ((kind.namespaced && watchNamespaces) || [undefined]).map((place) => ({ ...on(kind, verbs), namespace: place }));

  const bundles = configurationsFor(operator, { namespace }).flatMap(({ kind, metadata }) =>
    configurationKinds.filter((one) => one.kind === kind).map((one) => on(one, ['get', 'patch'], metadata.name)),
  );
  const migrations = convertedKinds(operator).flatMap((kind) => {
    const crd = on(CustomResourceDefinition, ['get', 'patch'], `${kind.plural}.${groupOf(kind)}`);
    // An old version may be given up only if no namespace at all has an object in it, so the list is cluster-wide.
    const objects = [on(kind, ['list']), ...whereWatched(kind, ['patch'])];
    return [crd, { ...crd, resource: `${crd.resource}/status`, verbs: ['patch'] }, ...objects];
  });
  const reads = webhooksOf(operator).flatMap(({ uses }) => uses?.reads ?? []);
  return [
    { ...on(Secret, ['get', 'update'], serviceName(operator)), namespace },
    ...bundles,
    ...migrations,
    ...reads.flatMap((kind) => whereWatched(kind, ['get', 'list'])),
  ];
}
