import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { folderWith, repoPath } from '../helpers/cli.js';
import { cluster, eventually } from '../helpers/cluster.js';
import { v8Flags } from '../helpers/v8-flags.js';

/** Runs what `npm start` runs, in a process group of its own, as a shell would. */
function startDemo(env: Record<string, string> = { KUBEBUILDER_ASSETS: dirname(cluster.kubectl) }) {
  const temporary = folderWith();
  // Reading this would be an error.
  const KUBECONFIG = join(folderWith({ config: '{ not a kubeconfig' }), 'config');
  const child = spawn(process.execPath, [...v8Flags, repoPath('node_modules/.bin/jiti'), 'demo/main.ts'], {
    cwd: repoPath(''),
    env: { ...process.env, KUBECONFIG, TMPDIR: temporary, FORCE_COLOR: undefined, NO_COLOR: undefined, ...env },
    detached: true,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const closed = once(child, 'close');

  async function expectCleanEnd() {
    const [code] = await closed;
    expect({ code, stderr: output.stderr }).toEqual({ code: 0, stderr: '' });
    const processes = execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' });
    expect(processes).not.toContain(temporary);
    expect(planesIn(temporary)).toEqual([]);

    const lines = output.stdout.trimEnd().split('\n');
    expect(lines.length).toBeLessThanOrEqual(60);
    expect(lines.filter((line) => line.length > 100 || line.includes('\u001b'))).toEqual([]);
    return output.stdout;
  }
  return { output, temporary, expectCleanEnd, pressCtrlC: () => process.kill(-Number(child.pid), 'SIGINT') };
}

const planesIn = (folder: string) => readdirSync(folder).filter((name) => name.startsWith('kube-syncer-'));

it('shows seven steps on two screens, and cleans up', async () => {
  const screen = await startDemo().expectCleanEnd();
  const [, created, second, repaired, planned, scaled, upgraded, rolledBack] = screen.split(/^\d\. /m);
  const steps = 'ConfigMap Secret HeadlessService MasterService HealthyService StatefulSet DisruptionBudget';
  expect(created?.match(/\w+(?=Synced)/g)).toEqual(steps.split(' '));
  expect(created).toMatch(/audit log: \d+ writes \(7 objects, \d status, 7 events\)/);
  expect(second).toContain('audit log: 0 writes, 0 reads');
  expect(repaired).toMatch(/Updated Service default\/shop-mysql-master: spec.selector.role\n.*\(1 object,/);
  expect(planned).toMatch(/- innodb-buffer-pool-size = 512M\s+\+ innodb-buffer-pool-size = 2G/);
  expect(planned).toMatch(/ConfigMap shop-mysql\n[^]*StatefulSet shop-mysql +\(restarts its pods\)/);
  expect(planned).toMatch(/audit log: 0 writes, \d+ reads, 2 dry runs/);
  expect(scaled).toContain('Deleted PodDisruptionBudget default/shop-mysql');
  expect(upgraded?.match(/new image +Ready=False\n/g)).toHaveLength(2);
  expect(upgraded?.match(/old image +Ready=True +UpgradeHeld \(RolloutHalted\)/g)).toHaveLength(4);
  expect(upgraded).toContain('Warning: The rollout of version 1.1 is halted, since MysqlCluster default/');
  expect(rolledBack).toMatch(/patched 2 StatefulSets: .*\n +6 of 6 clusters are Ready/);
});

it('cleans up after Ctrl-C while the control plane starts', async () => {
  const demo = startDemo();
  await eventually(() => expect(planesIn(demo.temporary)).toHaveLength(1));
  demo.pressCtrlC();
  expect(await demo.expectCleanEnd()).not.toContain('offline');
});

it('cleans up after Ctrl-C while the operator runs', async () => {
  const demo = startDemo();
  await eventually(() => expect(demo.output.stdout).toContain('1. Create'));
  demo.pressCtrlC();
  expect(await demo.expectCleanEnd()).toContain('Stopped the control plane');
});

it('says why there is no control plane, and renders the objects offline', async () => {
  const empty = folderWith();
  const env = {
    PATH: empty,
    XDG_CACHE_HOME: empty,
    KUBEBUILDER_ASSETS: '',
    KUBE_SYNCER_ENVTEST_INDEX: 'data:,{"releases":{}}',
  };
  const screen = await startDemo(env).expectCleanEnd();
  expect(screen).toContain('none of micromamba, mamba and conda is on PATH');
  expect(screen).toContain('Install micromamba');
  expect(screen).toContain('give 7 objects');
  expect(screen).toMatch(/StatefulSet +shop-mysql\n +PodDisruptionBudget +shop-mysql\n/);
});
