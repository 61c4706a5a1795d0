import { delimiter, isAbsolute, join } from 'node:path';
import { ConfigError } from '../../support/errors.js';
import { isExecutable, runToEnd, type Installer } from './install.js';

const reminderMs = 10_000;

function findConda(): { name: string; path: string } {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  for (const name of ['micromamba', 'mamba', 'conda']) {
    const path = folders.map((folder) => join(folder, name)).find(isExecutable);
    if (path) return { name, path };
  }
  throw new ConfigError('none of micromamba, mamba and conda is on PATH');
}

/** The only source that has the controller manager too. */
export const installFromConda: Installer = async ({ version, onProgress }, staging) => {
  const { name, path } = findConda();
  const prefix = join(staging.folder, 'environment');
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  onProgress(`Installing Kubernetes ${version} from conda-forge with ${name}. This happens once.`);
  let waitedMs = 0;
  const reminder = setInterval(() => onProgress(`Still installing (${(waitedMs += reminderMs) / 1000} s)`), reminderMs);
  try {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await runToEnd(staging, name, path, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
  } finally {
    clearInterval(reminder);
  }
  return join(prefix, 'bin');
};
