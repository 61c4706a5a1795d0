import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { refuseContentAsPath } from '../support/content-as-path.js';
import { ConfigError } from '../support/errors.js';
import { didYouMean } from '../support/suggest.js';
import { readKubeConfigFile, type ClusterEntry, type KubeConfigFile, type UserEntry } from './kubeconfig-file.js';

/** What kube-syncer uses of a `KubeConfig` from `@kubernetes/client-node`, version 1 or 2. */
export interface KubeConfigLike {
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string | undefined } | null;
  getCurrentContext?(): string;
  getContextObject?(name: string): { readonly namespace?: string | undefined } | null;
  applyToHTTPSOptions(options: object): Promise<void>;
}

/** The path of a kubeconfig file, or a client-node `KubeConfig`. */
export type KubeConfigSource = string | KubeConfigLike;

/** One cluster, and who we are there. */
export interface Destination {
  readonly context: string;
  readonly namespace: string;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** Supplies the credentials in place of `user`. */
  readonly delegate?: KubeConfigLike;
  /** If it comes from kubeconfig files, reads them again. Gives `undefined` when they are gone. */
  readonly reread?: () => Promise<Destination | undefined>;
}

/** Finds the configuration as kubectl does: the given source, `KUBECONFIG`, `~/.kube/config`, then the pod's own. */
export async function findDestination(
  source: KubeConfigSource | undefined,
  context: string | undefined,
  serviceAccountFolder = '/var/run/secrets/kubernetes.io/serviceaccount',
): Promise<Destination> {
  if (typeof source === 'object') return destinationOfObject(source, context);
  const named = source === undefined ? (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean) : [source];
  const paths = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  const files = await readFiles(paths);
  if (files.length > 0) {
    const destination = destinationOfFiles(files, context);
    return rereadable(
      destination,
      files.map(({ path }) => resolve(path)),
    );
  }
  refuseContentAsPath('kubeconfig', source ?? process.env.KUBECONFIG);
  // Falling back from a file that was asked for would reach some other cluster.
  if (named.length > 0) throw new ConfigError(`There is no kubeconfig at ${named.map(quote).join(' or ')}`);
  if (context) throw new ConfigError(`The context ${quote(context)} needs a kubeconfig, and there is none`);
  return destinationOfPod(serviceAccountFolder);
}

function quote(text: string): string {
  return JSON.stringify(text);
}

async function readFiles(paths: readonly string[]): Promise<KubeConfigFile[]> {
  return (await Promise.all(paths.map(readKubeConfigFile))).filter((file) => file !== undefined);
}

/** Rereading keeps to the same context and server, so that one cluster's credentials never go to another. */
function rereadable(destination: Destination, paths: readonly string[]): Destination {
  const { context, cluster } = destination;
  async function reread(): Promise<Destination | undefined> {
    // A pipe, such as /dev/stdin, can be read only once.
    const areFiles = await Promise.all(
      paths.map((path) =>
        stat(path).then(
          (found) => found.isFile(),
          () => false,
        ),
      ),
    );
    if (!areFiles.every(Boolean)) return undefined;
    const current = destinationOfFiles(await readFiles(paths), context);
    if (current.cluster.server === cluster.server) return { ...current, reread };
    throw new ConfigError(`The context ${quote(context)} now names another server, which takes a restart`);
  }
  return { ...destination, reread };
}

function destinationOfFiles(files: readonly KubeConfigFile[], wanted: string | undefined): Destination {
  const where = `The kubeconfig ${files.map(({ path }) => path).join(delimiter)}`;
  // The first file to define a name wins.
  const find = <T>(noun: string, name: string, section: (file: KubeConfigFile) => Map<string, T>): T => {
    const entry = files.map((file) => section(file).get(name)).find(Boolean);
    if (entry) return entry;
    const known = files.flatMap((file) => [...section(file).keys()]);
    throw new ConfigError(`${where} has no ${noun} ${quote(name)}${didYouMean(name, known)}`);
  };
  const context = wanted || files.map((file) => file.currentContext).find(Boolean);
  if (!context) throw new ConfigError(`${where} has no current context: name the one to use`);
  const { cluster = '', user, namespace = 'default' } = find('context', context, (file) => file.contexts);
  return {
    context,
    namespace,
    cluster: find('cluster', cluster, (file) => file.clusters),
    user: user === undefined ? {} : find('user', user, (file) => file.users),
  };
}

function destinationOfObject(given: KubeConfigLike, wanted: string | undefined): Destination {
  if (typeof given?.getCurrentCluster !== 'function' || typeof given.applyToHTTPSOptions !== 'function') {
    throw new ConfigError('kubeConfig must be a path or a KubeConfig of @kubernetes/client-node');
  }
  const context = wanted || given.getCurrentContext?.() || '';
  // A view with a fixed context leaves the caller's object unchanged, and ignores a later switch to another cluster.
  const delegate = Object.hasOwn(given, 'currentContext')
    ? (Object.create(given, { currentContext: { value: context } }) as KubeConfigLike)
    : given;
  const cluster = delegate.getCurrentCluster();
  if (!cluster || (delegate.getCurrentContext?.() ?? '') !== context) {
    const lack = context ? `no cluster for the context ${quote(context)}` : 'no current context';
    throw new ConfigError(`The given KubeConfig has ${lack}`);
  }
  const namespace = delegate.getContextObject?.(context)?.namespace || 'default';
  return { context, namespace, cluster: { server: cluster.server, proxyUrl: cluster.proxyUrl }, user: {}, delegate };
}

async function destinationOfPod(folder: string): Promise<Destination> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port) {
    throw new ConfigError('No cluster is configured: pass a kubeconfig, set KUBECONFIG, or run inside a pod');
  }
  const namespace = await readFile(join(folder, 'namespace'), 'utf8').catch(() => '');
  return {
    context: 'in-cluster',
    namespace: namespace.trim() || 'default',
    cluster: { server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`, caFile: join(folder, 'ca.crt') },
    user: { tokenFile: join(folder, 'token') },
  };
}
