import type { KubeObject } from '../kinds/wire.js';

/** How the image that `init` scaffolds starts the command line, and where its operator is. */
export const imageLayout = { command: ['node', 'node_modules/.bin/kube-syncer'], module: 'dist/operator.js' };

export interface DeploymentSettings {
  readonly namespace: string;
  readonly image?: string | undefined;
  readonly module?: string | undefined;
  readonly watchNamespaces?: readonly string[] | undefined;
  readonly shards?: number | undefined;
  readonly replicas?: number | undefined;
}

const ports = { metrics: 8080, health: 8081 };

/** A Deployment that passes the `restricted` Pod Security level. */
export function deploymentFor(name: string, settings: DeploymentSettings): KubeObject {
  const { namespace, image = `${name}:latest`, module = imageLayout.module, watchNamespaces = [], shards } = settings;
  const labels = { 'app.kubernetes.io/name': name };
  const probe = (path: string): object => ({ httpGet: { path, port: 'health' }, timeoutSeconds: 5 });
  const container = {
    name: 'operator',
    image,
    command: imageLayout.command,
    args: [
      'run',
      module,
      '--leader-elect',
      ...(shards === undefined ? [] : [`--shards=${shards}`]),
      ...watchNamespaces.map((watched) => `--namespace=${watched}`),
      `--metrics-bind-address=:${ports.metrics}`,
      `--health-probe-bind-address=:${ports.health}`,
    ],
    ports: Object.entries(ports).map(([port, containerPort]) => ({ name: port, containerPort })),
    startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 60 },
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    // No limit: the caches grow with the cluster, and a guess that is too low ends in a crash loop.
    resources: { requests: { cpu: '100m', memory: '128Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: {
      replicas: settings.replicas ?? (shards === undefined ? 1 : Math.min(shards, 2)),
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: name,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          containers: [container],
        },
      },
    },
  };
}
