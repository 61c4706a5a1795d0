import { inspect } from 'node:util';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { proxyFromEnvironment } from '../../src/client/address.js';
import { Pool } from '../../src/client/pool.js';
import { silentLogger } from '../../src/support/logger.js';
import { FakeClock } from '../../src/testing/fake-clock.js';
import { certificate, selfSigned } from '../helpers/certificate.js';
import { base64, configMaps, failureOf, loopbackServer, someKey } from '../helpers/loopback-server.js';
import { httpProxy, socksProxy } from './proxies.js';

afterEach(() => vi.unstubAllEnvs());

describe("a cluster's authority", () => {
  const root = { name: 'root', ...certificate('root', { authority: true }) };
  const [ours, sibling] = ['ours', 'sibling'].map((name) => ({
    name,
    ...certificate(name, { authority: true, issuer: root }),
  }));
  const leaf = certificate('api', { issuer: ours });

  async function getTrusting(authority: string) {
    const server = await loopbackServer({ key: leaf.key, cert: leaf.cert + ours!.cert + root.cert });
    const { client } = await server.connect({ cluster: { 'certificate-authority-data': base64(authority) } });
    return client.get(configMaps, someKey);
  }

  it.each([root, ours!])('can be the $name certificate of the chain', async ({ cert }) => {
    expect(await getTrusting(cert)).toMatchObject({ kind: 'ConfigMap' });
  });

  it('does not vouch for what another intermediate of its root has signed', async () => {
    await expect(getTrusting(sibling!.cert)).rejects.toThrow(/certificate/);
  });
});

describe('an address as tls-server-name', () => {
  it.each(['127.0.0.1', '::1'])('is checked against the certificate: %s', async (address) => {
    const server = await loopbackServer();
    const { client } = await server.connect({ cluster: { 'tls-server-name': address } });
    expect(await client.get(configMaps, someKey)).toMatchObject({ kind: 'ConfigMap' });
  });

  it.each(['127.0.0.2', '::2'])('refuses a certificate without it: %s', async (address) => {
    const server = await loopbackServer();
    const { client } = await server.connect({ cluster: { 'tls-server-name': address } });
    await expect(client.get(configMaps, someKey)).rejects.toThrow(`and not for ${address}`);
    expect(server.requests).toEqual([]);
  });
});

describe.each([
  ['an HTTP proxy', httpProxy],
  ['a SOCKS proxy', socksProxy],
])('through %s', (_, startProxy) => {
  it.each(['127.0.0.1:6443', '[::1]:6443', 'api.test:6443'])('%s is reached over one tunnel', async (host) => {
    const server = await loopbackServer(selfSigned('api.test'));
    const proxy = await startProxy(server.port);
    const { client } = await server.connect({ cluster: { server: `https://${host}`, 'proxy-url': proxy.url } });
    for (let round = 0; round < 3; round++) await client.get(configMaps, someKey);
    expect(proxy.tunnels).toEqual([host]);
    expect(server.requests[0]?.headers.host).toBe(host);
  });

  it.each(['127.0.0.2', 'other.test'])('a certificate that is not for %s is refused', async (host) => {
    const server = await loopbackServer(selfSigned('api.test'));
    const proxy = await startProxy(server.port);
    const { client } = await server.connect({ cluster: { server: `https://${host}`, 'proxy-url': proxy.url } });
    await expect(client.get(configMaps, someKey)).rejects.toThrow(/certificate/);
    expect([proxy.tunnels, server.requests]).toEqual([[`${host}:443`], []]);
  });
});

it("refuses a proxy's password that has a bare %, without showing it", async () => {
  const server = await loopbackServer();
  const proxyUrl = `http://me:100%hunter2@127.0.0.1:${server.port}`;
  const connecting = server.connect({ cluster: { 'proxy-url': proxyUrl } });
  const error = await failureOf(connecting.then(({ client }) => client.get(configMaps, someKey, { retry: false })));
  expect(inspect(error)).toContain('write it as %25');
  expect(inspect(error)).not.toContain('hunter2');
});

it.each([403, 404, 407])("a proxy's %d is not taken for the server's, and hides the proxy's password", async (code) => {
  const server = await loopbackServer();
  const proxy = await httpProxy(server.port, code);
  const { client } = await server.connect({ cluster: { 'proxy-url': proxy.url.replace('//', '//me:hunter2@') } });
  const error = await failureOf(client.get(configMaps, someKey, { retry: false }));
  expect(error).toMatchObject({
    name: 'ConnectionError',
    message: expect.stringMatching(`the proxy .* answered ${code}`),
  });
  expect(proxy.logins).toEqual([`Basic ${base64('me:hunter2')}`]);
  expect(inspect(error)).not.toContain('hunter2');
});

describe('HTTPS_PROXY', () => {
  async function setUp() {
    const server = await loopbackServer(selfSigned('api.test'));
    const proxy = await httpProxy(server.port);
    vi.stubEnv('HTTPS_PROXY', proxy.url);
    vi.stubEnv('NO_PROXY', 'other.test');
    return { server, proxy };
  }

  it('carries the requests of a kubeconfig', async () => {
    const { server, proxy } = await setUp();
    const { client } = await server.connect({ cluster: { server: 'https://api.test' } });
    await client.get(configMaps, someKey);
    expect(proxy.tunnels).toEqual(['api.test:443']);
  });

  it('gives way to proxy-url', async () => {
    const { server, proxy } = await setUp();
    const own = await socksProxy(server.port);
    const { client } = await server.connect({ cluster: { server: 'https://api.test', 'proxy-url': own.url } });
    await client.get(configMaps, someKey);
    expect([proxy.tunnels, own.tunnels]).toEqual([[], ['api.test:443']]);
  });

  it("is not used for a pod's own cluster", async () => {
    await setUp();
    const inPod = { context: 'in-cluster', namespace: 'a', cluster: { server: 'https://api.test' }, user: {} };
    const { agent } = await new Pool(inPod, new FakeClock(), silentLogger).refresh();
    expect(agent.constructor.name).toBe('Agent');
  });

  it.each([
    ['https://api.test', '', true],
    ['https://api.test', '*', false],
    ['https://api.test', 'a, API.test', false],
    ['https://eu.api.test', 'api.test', false],
    ['https://myapi.test', 'api.test', true],
    ['https://api.test', '.api.test', true],
    ['https://eu.api.test', '*.api.test', false],
    ['https://api.test', 'api.test:443', false],
    ['https://api.test:6443', 'api.test:443', true],
    ['https://192.0.2.9', '192.0.2.0/28', false],
    ['https://192.0.2.99', '192.0.2.0/28,2.99,192.0.2.0/99,::/0', true],
    ['https://192.0.2.9:6443', '192.0.2.9:6443', false],
    ['https://[2001:db8::1]', '2001:db8::/32', false],
    ['https://[2001:db8::1]', '2001:db8:0::1', false],
    ['https://[2001:db8::1]:6443', '[2001:db8::1]:443', true],
    ['https://127.0.0.1', '', false],
    ['https://localhost', '', false],
    ['http://api.test', '', false],
  ])('for %s with NO_PROXY=%s is used: %s', (server, exceptions, isUsed) => {
    const proxy = proxyFromEnvironment(new URL(server), { https_proxy: 'proxy.test:3128', no_proxy: exceptions });
    expect(proxy).toBe(isUsed ? 'http://proxy.test:3128' : undefined);
  });
});
