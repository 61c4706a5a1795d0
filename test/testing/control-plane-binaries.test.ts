import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { findBinaries } from '../../src/testing/control-plane/binaries.js';

const programs = ['etcd', 'kube-apiserver', 'kubectl'];
const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

let root: string;
let archive: Buffer;
let checksum: string;
let downloads: string[];
let progress: string[];
let linkTo: (url: string) => string;
let serveArchive: (response: ServerResponse) => void;

const find = (version = '1.34', signal?: AbortSignal) =>
  findBinaries({ version, signal, onProgress: (message) => progress.push(message) });
const cached = () => readdirSync(join(root, 'cache', 'kube-syncer'));

function writePrograms(folder: string, names: string[], script = '') {
  mkdirSync(folder, { recursive: true });
  for (const name of names) writeFileSync(join(folder, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
  return folder;
}

// Each test has an empty cache, a PATH without conda, and a release server on loopback.
beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'binaries-'));
  writePrograms(join(root, 'controller-tools', 'envtest'), programs, '# envtest');
  archive = execFileSync('tar', ['-czf', '-', 'controller-tools'], { cwd: root });
  checksum = createHash('sha512').update(archive).digest('hex');
  [downloads, progress] = [[], []];
  linkTo = (url) => url;
  serveArchive = (response) => response.end(archive);

  const server = createServer(({ url = '', headers }, response) => {
    if (!url.startsWith('/index.yaml')) return (downloads.push(url), serveArchive(response));
    const release = (version: string) =>
      `  ${version}:\n    envtest-${version}-${platform}.tar.gz:\n      hash: ${checksum}\n      selfLink: ${linkTo(`http://${headers.host}/${version}`)}\n`;
    response.end(`releases:\n${['v1.34.2', 'v1.34.10', 'v1.34.11-rc.1', 'v1.35.0'].map(release).join('')}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  mkdirSync(join(root, 'path'));
  for (const tool of ['tar', 'gzip', 'cp', 'mkdir']) {
    symlinkSync(
      execFileSync('sh', ['-c', `command -v ${tool}`], { encoding: 'utf8' }).trim(),
      join(root, 'path', tool),
    );
  }
  vi.stubEnv('PATH', join(root, 'path'));
  vi.stubEnv('KUBEBUILDER_ASSETS', '');
  vi.stubEnv('XDG_CACHE_HOME', join(root, 'cache'));
  vi.stubEnv('KUBE_SYNCER_ENVTEST_INDEX', `http://127.0.0.1:${(server.address() as AddressInfo).port}/index.yaml`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
    rmSync(root, { recursive: true });
  });
});

it('takes KUBEBUILDER_ASSETS as it is, and says what it lacks', async () => {
  vi.stubEnv('KUBEBUILDER_ASSETS', writePrograms(join(root, 'assets'), ['kubectl']));
  await expect(find()).rejects.toThrow(/no executable etcd, kube-apiserver.*KUBEBUILDER_ASSETS/);
  writePrograms(join(root, 'assets'), programs);
  expect(await find()).toMatchObject({ etcd: join(root, 'assets', 'etcd'), controllerManager: undefined });
  expect(downloads).toEqual([]);
});

it('installs from conda-forge alone when conda is there', async () => {
  const packaged = writePrograms(join(root, 'packaged'), [...programs, 'kube-controller-manager'], '# conda');
  writePrograms(
    join(root, 'path'),
    ['mamba'],
    `echo "$@" > "${root}/arguments"; mkdir "$5"; cp -R "${packaged}" "$5/bin"`,
  );
  const { controllerManager } = await find('1.30');
  expect(readFileSync(String(controllerManager), 'utf8')).toContain('# conda');
  expect(readFileSync(join(root, 'arguments'), 'utf8')).toContain(
    '--override-channels --channel conda-forge kubernetes-server=1.30',
  );
  expect(downloads).toEqual([]);
});

it('downloads the newest patch release once, showing progress', async () => {
  const binaries = await find();
  expect(readFileSync(binaries.apiServer, 'utf8')).toContain('# envtest');
  expect(progress).toEqual([
    expect.stringContaining('Downloading envtest-v1.34.10'),
    expect.stringMatching(/of .* MB/),
  ]);
  expect(await find()).toEqual(binaries);
  await find('v1.34.2');
  expect(downloads).toEqual(['/v1.34.10', '/v1.34.2']);
});

it('ends up with one whole copy when several install at once', async () => {
  const [first, ...others] = await Promise.all([find(), find(), find()]);
  expect(others).toEqual([first, first]);
  expect(cached()).toHaveLength(1);
});

it('keeps nothing of an archive with the wrong checksum', async () => {
  checksum = 'f'.repeat(128);
  await expect(find()).rejects.toThrow('does not match its SHA-512 checksum');
  expect(cached()).toEqual([]);
});

it('keeps nothing of a download that breaks off', async () => {
  serveArchive = (response) => response.write(archive.subarray(0, 50), () => response.destroy());
  await expect(find()).rejects.toThrow(/broke off|cannot reach/);
  expect(cached()).toEqual([]);
});

it('keeps nothing of a download that is abandoned', async () => {
  const abandon = new AbortController();
  serveArchive = (response) => response.write(archive.subarray(0, 50), () => abandon.abort(new Error('enough')));
  await expect(find('1.34', abandon.signal)).rejects.toThrow('enough');
  expect(cached()).toEqual([]);
});

it('says why each source failed, and what to install', async () => {
  writePrograms(join(root, 'path'), ['conda'], 'echo nothing provides it; exit 1');
  await expect(find('1.3')).rejects.toThrow(
    /conda failed \(exit code 1\)\s+nothing provides it[^]*no release 1\.3 for[^]*Install micromamba.*KUBEBUILDER_ASSETS/,
  );
});

it("does not repeat a password in the mirror's URL", async () => {
  vi.stubEnv('KUBE_SYNCER_ENVTEST_INDEX', process.env.KUBE_SYNCER_ENVTEST_INDEX!.replace('//', '//ci:hunter2@'));
  const message = await find().then(String, String);
  expect(message).not.toContain('hunter2');
  expect(message).toContain('KUBE_SYNCER_ENVTEST_INDEX must be a URL with no user name or password');
});

it("does not repeat a token in the mirror's URL", async () => {
  vi.stubEnv('KUBE_SYNCER_ENVTEST_INDEX', `${process.env.KUBE_SYNCER_ENVTEST_INDEX}?token=hunter2`);
  const message = await find('1.3').then(String, String);
  expect(message).not.toContain('hunter2');
  expect(message).toContain('/index.yaml lists no release 1.3');
});

it.each<[string, (url: string) => string, RegExp]>([
  ['token', (url) => `${url}?token=hunter2`, /v1\.34\.10 answered 403/],
  ['password', (url) => url.replace('//', '//ci:hunter2@'), /selfLink of envtest-.* no user name or password/],
])("does not repeat a %s in the URL of the mirror's archive", async (_what, link, expected) => {
  linkTo = link;
  serveArchive = (response) => response.writeHead(403).end();
  const message = await find().then(String, String);
  expect(message).not.toContain('hunter2');
  expect(message).toMatch(expected);
});

it('refuses a version that is not one', async () => {
  await expect(find('../latest')).rejects.toThrow('"../latest" is not a Kubernetes version');
});
