import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CommanderError } from 'commander';
import { messageOf } from '../src/support/errors.js';
import { Supervisor } from '../src/testing/control-plane/supervisor.js';
import { Contest, type Entry } from './contest.js';
import { scenarioNames } from './figures.js';
import { parseOptions, type Options } from './options.js';
import { buildPeer, compileOperators, nodeCommand, packageVersion } from './programs.js';
import { formatReport } from './report.js';
import { ratiosOf } from './targets.js';

function entriesFor({ only, scenarios, profile }: Options, folder: string, peer: string | undefined): Entry[] {
  const ours = { command: nodeCommand(folder, 'ours'), profiled: nodeCommand(folder, 'ours', profile) };
  const peers: Entry[] = peer
    ? [
        { name: 'peer', scenarios: scenarioNames, command: [peer] },
        { name: 'scopedPeer', scenarios: ['secrets'], command: [peer, '--scoped-cache'] },
      ]
    : [];
  const all: Entry[] = [
    { name: 'ours', scenarios: scenarioNames, ...ours },
    ...peers,
    // Its cold start is by far the longest, so it has only one.
    { name: 'plain', scenarios: ['cold', 'resync', 'restart', 'repair'], command: nodeCommand(folder, 'plain') },
    { name: 'floor', scenarios: ['cold'] },
  ];
  return all
    .filter(({ name }) => only.includes(name === 'scopedPeer' ? 'peer' : name))
    .map((entry) => ({ ...entry, scenarios: entry.scenarios.filter((scenario) => scenarios.includes(scenario)) }))
    .filter((entry) => entry.scenarios.length > 0);
}

async function bench(options: Options, folder: string): Promise<string> {
  await compileOperators(folder);
  const wantsPeer = options.only.includes('peer');
  const peer = wantsPeer ? await buildPeer(folder) : undefined;
  if (wantsPeer && !peer) console.error('Go is not on PATH, so controller-runtime is left out.');
  const entries = entriesFor(options, folder, peer?.binary);
  if (entries.length === 0 && !options.scale) throw new Error('None of these contenders runs any of these scenarios');

  const contest = new Contest(options);
  const figures = await contest.compare(entries);
  if (options.scale) {
    const command = nodeCommand(folder, 'ours', options.profile);
    figures.ours = { ...figures.ours, ...(await contest.scale(command, options.scale)) };
  }
  const rounded = (_: string, value: unknown): unknown => (typeof value === 'number' ? +value.toFixed(4) : value);
  if (options.json) return JSON.stringify({ figures, ratios: ratiosOf(figures) }, rounded, 2);
  return formatReport(figures, options, {
    'kube-syncer': packageVersion(),
    Kubernetes: contest.kubernetesVersion,
    Node: process.versions.node,
    'client-node': packageVersion('@kubernetes/client-node'),
    ...peer?.versions,
  });
}

try {
  const options = parseOptions(process.argv.slice(2));
  if (process.platform !== 'linux')
    throw new Error('The benchmark reads CPU time and memory from /proc, so it needs Linux');
  // Like those of the control planes, this folder goes however the process ends.
  const workshop = new Supervisor(join(tmpdir(), 'kube-syncer-bench-'));
  console.log(await bench(options, workshop.folder).finally(() => workshop.close()));
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(`\n${messageOf(error)}`);
  process.exitCode = error instanceof CommanderError ? error.exitCode && 2 : 1;
}
