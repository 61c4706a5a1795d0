import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { startControlPlane } from '../../src/testing/control-plane/index.js';
import { readKubeConfig } from '../../src/testing/control-plane/kubeconfig.js';
import { send } from '../../src/testing/control-plane/request.js';
import { adminFor } from '../helpers/admin.js';
import { cluster, eventually, helpersFor } from '../helpers/cluster.js';

const installed = dirname(cluster.kubectl);
let assets: string;
let temporary: string;

// Programs that start from a folder of the test's own can be told from everyone else's.
beforeEach(() => {
  const root = mkdtempSync(join(tmpdir(), 'lifecycle-'));
  [assets, temporary] = [mkdtempSync(join(root, 'bin-')), mkdtempSync(join(root, 'tmp-'))];
  for (const name of readdirSync(installed)) symlinkSync(join(installed, name), join(assets, name));
  vi.stubEnv('KUBEBUILDER_ASSETS', assets);
  vi.stubEnv('TMPDIR', temporary);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
});

function leftovers() {
  const processes = execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' }).split('\n');
  return [...processes.filter((line) => line.includes(assets) || line.includes(temporary)), ...readdirSync(temporary)];
}

function replaceProgram(name: string, script: string) {
  rmSync(join(assets, name));
  writeFileSync(join(assets, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
}

it('keeps its data, address and audit log over a restart of the API server, and leaves nothing', async () => {
  const plane = await startControlPlane({ controllerManager: false });
  onTestFinished(plane.stop);
  expect(plane).toMatchObject({ version: cluster.version, hasControllerManager: false });
  const path = `/api/v1/namespaces/${await helpersFor(plane).newNamespace()}`;
  const kubeConfig = await plane.user('operator');
  const before = await adminFor(kubeConfig).get(path);

  await plane.stopApiServer();
  await expect(adminFor(kubeConfig).get(path)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  expect(await plane.requests(kubeConfig)).toHaveLength(1);
  await Promise.all([plane.startApiServer(), plane.startApiServer()]);
  expect(await adminFor(kubeConfig).get(path)).toEqual(before);
  expect(await plane.requests(kubeConfig)).toHaveLength(2);

  await plane.stop();
  expect(leftovers()).toEqual([]);
  await expect(plane.user('late')).rejects.toThrow('has been stopped');
});

it('serves a watch that gives no resourceVersion', async () => {
  vi.stubEnv('ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL', undefined);
  const plane = await startControlPlane({ controllerManager: false });
  onTestFinished(plane.stop);
  // A write to another kind leaves the server's cache of namespaces behind etcd.
  await adminFor(plane.kubeConfig).create('/api/v1/namespaces/default/configmaps', { metadata: { name: 'later' } });

  const { body } = await send(
    readKubeConfig(plane.kubeConfig),
    'GET',
    '/api/v1/namespaces?watch=true&timeoutSeconds=4',
  );

  expect(JSON.parse(body.split('\n')[0]!)).toMatchObject({ type: 'ADDED', object: { kind: 'Namespace' } });
});

it.each(['SIGINT', 'SIGKILL'])('leaves nothing when its host and the process group get %s', async (signal) => {
  const script = `
    import { startControlPlane } from './dist/testing/control-plane/index.js';
    await startControlPlane();`;
  const host = spawn(process.execPath, ['--input-type=module', '-e', script], { detached: true, stdio: 'inherit' });
  onTestFinished(() => void host.kill('SIGKILL'));
  await eventually(() => expect(leftovers().join()).toContain('kube-apiserver'));
  process.kill(-Number(host.pid), signal);
  expect(await once(host, 'exit')).toEqual([null, signal]);
  await eventually(() => expect(leftovers()).toEqual([]));
});

it('tries again when a port is taken, and reports any other failure with its output', async () => {
  const marker = join(assets, 'tried');
  const takenPort = new URL(cluster.server).port;
  const collide = `touch "${marker}"; exec "${installed}/kube-apiserver" "$@" --secure-port=${takenPort}`;
  replaceProgram('kube-apiserver', `if [ ! -e "${marker}" ]; then ${collide}; fi; echo second attempt; exit 3`);
  await expect(startControlPlane()).rejects.toThrow(
    /kube-apiserver ended while starting \(exit code 3\):\s+second attempt/,
  );
  expect(existsSync(marker)).toBe(true);
  expect(leftovers()).toEqual([]);
});

it('leaves nothing when the start is abandoned', async () => {
  const abandon = new AbortController();
  const outcome = startControlPlane({ signal: abandon.signal }).catch((error) => error);
  await eventually(() => expect(leftovers().join()).toContain('etcd'));
  abandon.abort(new Error('enough'));
  expect(await outcome).toMatchObject({ message: 'enough' });
  expect(leftovers()).toEqual([]);
});
