import { InvalidArgumentError, Option } from 'commander';
import { isNamespaceName } from '../kinds/names.js';
import { refuseContentAsPath } from '../support/content-as-path.js';
import type { LogLevel } from '../support/logger.js';

export type Format = 'yaml' | 'json';

export interface FileFlags {
  readonly filename?: string[] | undefined;
}

export interface ClusterFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly clusterKubeconfig?: Record<string, string>;
}

export interface NamespaceFlags {
  readonly namespace?: string[];
  readonly allNamespaces?: boolean;
}

export type OwnerFlags = FileFlags & NamespaceFlags & ClusterFlags;

export interface CrdFlags {
  readonly installCrds?: boolean;
  readonly forceCrds?: boolean;
}

export interface LogFlags {
  readonly logLevel?: LogLevel;
  readonly logFormat?: 'json' | 'pretty';
}

export interface RunFlags extends ClusterFlags, CrdFlags, LogFlags {
  readonly namespace?: string[];
  readonly workers?: number;
  readonly shards?: number;
  readonly leaderElect?: boolean;
  readonly operatorVersion?: string;
  readonly leaderElectName?: string;
  readonly leaderElectNamespace?: string;
  readonly leaderElectLeaseDuration?: number;
  readonly leaderElectRenewDeadline?: number;
  readonly leaderElectRetryPeriod?: number;
  readonly metricsBindAddress?: string;
  readonly healthProbeBindAddress?: string;
  readonly webhookBindAddress?: string;
  readonly webhookCertDir?: string;
  readonly webhookUrl?: string;
}

/** Refuses an empty value. That is usually an unset shell variable, and the default could be the wrong cluster. */
export function text(value: string): string {
  if (value === '') throw new InvalidArgumentError('It must not be empty.');
  return value;
}

export function count(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(value);
}

export function namespace(value: string): string {
  if (isNamespaceName(value)) return value;
  throw new InvalidArgumentError('A namespace is at most 63 lower-case letters, digits and "-".');
}

export function namespaces(value: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...value.split(',').map(namespace)])];
}

const unitsMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** A duration as Kubernetes' flags spell it, in milliseconds. */
export function duration(value: string): number {
  const part = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
  const parts = [...value.matchAll(part)];
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (unitsMs[unit] ?? 0), 0);
  if (total > 0 && value.replace(part, '') === '') return total;
  throw new InvalidArgumentError('It must be a duration above 0, such as 500ms, 15s or 1m30s.');
}

function namedPaths(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, path] = /^([^=]+)=(.+)$/.exec(value) ?? [];
  // An error about the argument would quote all of it, and one about the cluster its name.
  refuseContentAsPath('kubeconfig of a named cluster', name ?? value);
  if (!name || !path) throw new InvalidArgumentError('It must be NAME=PATH.');
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`The cluster "${name}" is given twice.`);
  return { ...earlier, [name]: path };
}

export function flag<T>(names: string, description: string, parse: (value: string, earlier: T) => T): Option {
  return new Option(names, description).argParser(parse);
}

export const filesFlag = (what: string): Option =>
  flag('-f, --filename <path>', `${what}: a file, a folder or - (repeatable)`, (path, earlier: string[] = []) => [
    ...earlier,
    text(path),
  ]);

export const outputFlag = (description = 'the format'): Option =>
  new Option('-o, --output <format>', description).choices(['yaml', 'json']);

export const clusterFlags = (): Option[] => [
  flag('--kubeconfig <path>', "the kubeconfig (default: KUBECONFIG, ~/.kube/config, the pod's account)", text),
  flag('--context <name>', "the kubeconfig's context (default: the current one)", text),
  flag('--cluster-kubeconfig <name=path>', 'the kubeconfig of a named cluster (repeatable)', namedPaths),
];

export const namespaceFlags = (all: string): Option[] => [
  flag('-n, --namespace <name>', 'only owners in this namespace (repeatable)', namespaces),
  new Option('-A, --all-namespaces', all).conflicts('namespace'),
];

export const ownerFlags = (): Option[] => [
  filesFlag('objects to apply first, of which only the owners get a pass'),
  ...namespaceFlags("owners in all of the operator's namespaces (the default)"),
  ...clusterFlags(),
];

export const crdFlags = (): Option[] => [
  new Option('--install-crds', "create or update the operator's CRDs first"),
  new Option('--force-crds', 'as --install-crds, even if that erases fields of stored objects').implies({
    installCrds: true,
  }),
];

export const logFlags = (): Option[] => [
  new Option('--log-level <level>', 'the least level to log')
    .choices(['debug', 'info', 'warn', 'error'])
    .default('info'),
  new Option('--log-format <format>', 'pretty on a terminal, else json').choices(['json', 'pretty']),
];

export const runFlags = (): Option[] => [
  flag('-n, --namespace <name>', 'work only in this namespace (repeatable)', namespaces),
  ...clusterFlags(),
  ...crdFlags(),
  flag('--operator-version <version>', "override the operator's version", text),
  flag('--workers <count>', 'passes at once, for each controller (default: 5)', count),
  flag('--shards <count>', 'split the owners among the replicas; implies --leader-elect', count),
  new Option('--leader-elect', 'work only while holding a Lease'),
  flag('--leader-elect-name <name>', "the Lease's name (default: the operator's name)", text),
  flag('--leader-elect-namespace <name>', "the Lease's namespace (default: the pod's or context's)", namespace),
  flag('--leader-elect-lease-duration <duration>', 'how long others wait for a leader (default: 15s)', duration),
  flag('--leader-elect-renew-deadline <duration>', 'how long a leader works unrenewed (default: 10s)', duration),
  flag('--leader-elect-retry-period <duration>', 'how often the Lease is renewed (default: 2s)', duration),
  flag('--metrics-bind-address <address>', 'serve /metrics, such as on :8080', text),
  flag('--health-probe-bind-address <address>', 'serve /healthz and /readyz, such as on :8081', text),
  flag('--webhook-bind-address <address>', 'serve webhooks and conversions, such as on :9443', text),
  flag('--webhook-cert-dir <path>', 'serve tls.crt and tls.key from this folder, instead of own certificates', text),
  flag('--webhook-url <url>', 'where the API server reaches an operator that runs outside the cluster', text),
  ...logFlags(),
];
