import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ConfigError, messageOf } from '../../support/errors.js';
import { getOwn, isObject, valueAt } from '../../support/json.js';
import { runToEnd, type Installer, type Wanted } from './install.js';

const officialIndex = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
const goNames: Record<string, string> = { x64: 'amd64', ppc64: 'ppc64le', win32: 'windows' };

interface Archive {
  readonly name: string;
  readonly url: URL;
  readonly sha512: string;
}

/** The archives that controller-runtime's own tests use. `KUBE_SYNCER_ENVTEST_INDEX` names a mirror's index. */
export const installFromEnvtest: Installer = async (wanted, staging) => {
  const index = parseUrl(process.env.KUBE_SYNCER_ENVTEST_INDEX || officialIndex, 'KUBE_SYNCER_ENVTEST_INDEX');
  const archive = await findArchive(index, wanted);
  const file = 'envtest.tar.gz';
  await download(archive, join(staging.folder, file), wanted);
  await runToEnd(staging, 'tar', 'tar', ['-xzf', file]);
  return join(staging.folder, 'controller-tools', 'envtest');
};

/** `fetch` refuses a URL with credentials, and its error would quote them. */
function parseUrl(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && !url.username && !url.password) return url;
  throw new ConfigError(`${source} must be a URL with no user name or password`);
}

/** A URL for a message. Its query may hold a token or a signature. */
function shown({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname}`;
}

async function findArchive(indexUrl: URL, { version, signal }: Wanted): Promise<Archive> {
  const { parse } = await import('yaml');
  const releases = getOwn(parse(await (await get(indexUrl, signal)).text(), { logLevel: 'error' }), 'releases');
  if (!isObject(releases)) throw new ConfigError(`${shown(indexUrl)} is not an index of envtest releases`);
  const platform = [process.platform, process.arch].map((name) => goNames[name] ?? name).join('-');
  const newestFirst = Object.keys(releases)
    .filter((release) => /^v[\d.]+$/.test(release) && `${release}.`.startsWith(`v${version}.`))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  for (const release of newestFirst) {
    const name = `envtest-${release}-${platform}.tar.gz`;
    const [url, sha512] = ['selfLink', 'hash'].map((field) => valueAt(releases, [release, name, field]));
    if (typeof url === 'string' && typeof sha512 === 'string')
      return { name, url: parseUrl(url, `the selfLink of ${name}`), sha512 };
  }
  throw new ConfigError(`${shown(indexUrl)} lists no release ${version} for ${platform}`);
}

async function download({ name, url, sha512 }: Archive, file: string, { onProgress, signal }: Wanted): Promise<void> {
  onProgress(`Downloading ${name}. This happens once.`);
  const response = await get(url, signal);
  const size = Number(response.headers.get('content-length'));
  const step = size > 0 ? size / 5 : 10e6;
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  const hash = createHash('sha512');
  async function* measured(): AsyncGenerator<Uint8Array> {
    let received = 0;
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      const stepsBefore = Math.floor(received / step);
      received += chunk.length;
      if (Math.floor(received / step) > stepsBefore) {
        onProgress(`Downloaded ${megabytes(received)}${size > 0 ? ` of ${megabytes(size)}` : ''} MB`);
      }
      yield chunk;
    }
  }
  await pipeline(measured, createWriteStream(file)).catch((error: unknown) => {
    throw new ConfigError(`the download of ${shown(url)} broke off: ${messageOf(error)}`, { cause: error });
  });
  if (hash.digest('hex') !== sha512.toLowerCase()) {
    throw new ConfigError(`${name} does not match its SHA-512 checksum, so it was discarded`);
  }
}

async function get(url: URL, signal: AbortSignal | undefined): Promise<Response> {
  const response = await fetch(url, { signal }).catch((error: unknown) => {
    throw new ConfigError(`cannot reach ${shown(url)}: ${messageOf(getOwn(error, 'cause') ?? error)}`, {
      cause: error,
    });
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new ConfigError(`${shown(url)} answered ${response.status}`);
}
