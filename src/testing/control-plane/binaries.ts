import { copyFile, mkdir, rename } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { ConfigError, messageOf } from '../../support/errors.js';
import { installFromConda } from './conda.js';
import { installFromEnvtest } from './envtest.js';
import { isExecutable, type Installer, type Wanted } from './install.js';
import { Supervisor } from './supervisor.js';

/** The paths of a control plane's programs. */
export interface Binaries {
  readonly etcd: string;
  readonly apiServer: string;
  readonly kubectl: string;
  readonly controllerManager: string | undefined;
}

const required = ['etcd', 'kube-apiserver', 'kubectl'];
const optional = 'kube-controller-manager';
const installers = { 'conda-forge': installFromConda, 'envtest releases': installFromEnvtest };

/** Finds the binaries, and installs them in the cache if need be. */
export async function findBinaries(wanted: Wanted): Promise<Binaries> {
  const version = wanted.version.replace(/^v/, '');
  if (!/^\d+\.\d+(\.\d+)?$/.test(version)) {
    throw new ConfigError(`"${wanted.version}" is not a Kubernetes version such as 1.34 or 1.34.1`);
  }
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets) return binariesIn(resolve(assets), 'Correct or unset KUBEBUILDER_ASSETS.');

  const cache = resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kube-syncer');
  const folder = join(cache, `${version}-${process.platform}-${process.arch}`);
  if (!existsSync(folder)) await installFromAnySource({ ...wanted, version }, folder);
  return binariesIn(folder, 'Remove that folder to install them again.');
}

function binariesIn(folder: string, remedy = ''): Binaries {
  const path = (name: string): string => join(folder, name);
  const missing = required.filter((name) => !isExecutable(path(name)));
  if (missing.length > 0) throw new ConfigError(`${folder} has no executable ${missing.join(', ')}. ${remedy}`.trim());
  return {
    etcd: path('etcd'),
    apiServer: path('kube-apiserver'),
    kubectl: path('kubectl'),
    controllerManager: isExecutable(path(optional)) ? path(optional) : undefined,
  };
}

async function installFromAnySource(wanted: Wanted, folder: string): Promise<void> {
  const failures: string[] = [];
  for (const [source, installer] of Object.entries(installers)) {
    try {
      return await install(installer, wanted, folder);
    } catch (error) {
      wanted.signal?.throwIfAborted();
      // Another process finished the same install first.
      if (existsSync(folder)) return;
      failures.push(`  ${source}: ${messageOf(error)}`);
    }
  }
  const remedy =
    'Install micromamba (https://mamba.readthedocs.io), ' +
    'or set KUBEBUILDER_ASSETS to a folder that holds etcd, kube-apiserver and kubectl.';
  throw new ConfigError([`Cannot get the binaries of Kubernetes ${wanted.version}.`, ...failures, remedy].join('\n'));
}

// The folder appears through one rename, so it is either whole or absent.
async function install(installer: Installer, wanted: Wanted, folder: string): Promise<void> {
  wanted.signal?.throwIfAborted();
  const staging = new Supervisor(join(dirname(folder), '.installing-'));
  const abandon = (): void => void staging.close().catch(() => undefined);
  wanted.signal?.addEventListener('abort', abandon);
  try {
    const fetched = await installer(wanted, staging);
    const { controllerManager } = binariesIn(fetched);
    const kept = join(staging.folder, 'kept');
    await mkdir(kept);
    for (const name of controllerManager ? [...required, optional] : required) {
      // A copy, since conda may link to files in its own cache.
      await copyFile(join(fetched, name), join(kept, name));
    }
    // From here on an abort must not empty the folder while it moves.
    wanted.signal?.removeEventListener('abort', abandon);
    wanted.signal?.throwIfAborted();
    await rename(kept, folder);
  } finally {
    wanted.signal?.removeEventListener('abort', abandon);
    await staging.close();
  }
}
