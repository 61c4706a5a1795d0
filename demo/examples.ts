import { readFileSync } from 'node:fs';
import type { KubeObject, Secret } from 'kube-syncer';
import { parse } from 'yaml';
import type { MysqlSpec } from '../schemas/mysql-cluster.js';

function example(file: string): unknown {
  return parse(readFileSync(new URL(`../syncers/mysql/examples/${file}`, import.meta.url), 'utf8'));
}

export const exampleCluster = example('cluster.yaml') as KubeObject & { spec: MysqlSpec };
export const exampleSecret = example('secret.yaml') as KubeObject & Pick<Secret, 'data'>;
