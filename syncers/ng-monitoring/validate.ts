import { parseQuantity, type Fault } from 'kube-syncer';
import type { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { component } from './settings.js';
import { toToml } from './toml.js';

function problemOf(attempt: () => unknown): string | undefined {
  try {
    attempt();
    return undefined;
  } catch (error) {
    // The further lines of a TOML error quote the text.
    return String(error instanceof Error ? error.message : error).split('\n')[0];
  }
}

export function validate({ spec: { ngMonitoring } }: TidbNGMonitoring): Fault[] {
  const { config, requests, env = [], additionalContainers = [], storageVolumes = [] } = ngMonitoring;
  const faults: Fault[] = [];
  const check = (path: (string | number)[], message: string | false | undefined): void => {
    if (message) faults.push({ path: ['spec', 'ngMonitoring', ...path], message });
  };

  check(
    ['config'],
    problemOf(() => toToml(config)),
  );
  check(['requests', 'storage'], requests?.storage === undefined && 'is required');
  check(['image'], !ngMonitoring.baseImage && !ngMonitoring.image && 'is required when baseImage is empty');
  for (const [at, { name, value, valueFrom }] of env.entries()) {
    check(['env', at, 'name'], !/^[-._a-zA-Z][-.\w]*$/.test(name) && 'is not the name of a variable');
    if (!valueFrom) continue;
    check(['env', at, 'valueFrom'], Boolean(value) && 'cannot be given with value');
    check(['env', at, 'valueFrom'], Object.keys(valueFrom).length !== 1 && 'needs exactly one source');
  }
  for (const [at, { name, image }] of additionalContainers.entries()) {
    check(['additionalContainers', at, 'name'], name === component && 'is that of the server');
    check(['additionalContainers', at, 'image'], !image && 'is required');
  }
  for (const [at, { name, storageSize }] of storageVolumes.entries()) {
    check(['storageVolumes', at, 'name'], !name && 'is empty');
    check(
      ['storageVolumes', at, 'storageSize'],
      problemOf(() => parseQuantity(storageSize)),
    );
  }
  return faults;
}
