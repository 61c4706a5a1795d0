import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as dial, type Socket } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { describe, expect, it } from 'vitest';
import { selfSigned } from '../helpers/certificate.js';
import { eventually } from '../helpers/helpers.js';
import {
  base64,
  configMaps,
  failureOf,
  listen,
  loopbackServer,
  reply,
  someKey,
  testClient,
} from '../helpers/loopback-server.js';

type Server = Awaited<ReturnType<typeof loopbackServer>>;

const authorizations = ({ requests }: Server) => requests.map(({ headers }) => headers.authorization);

/** A plugin that notes each run, and prints the `status` that the expression gives. */
function plugin(server: Server, status: string) {
  const script = server.write(
    'plugin.cjs',
    `const fs = require('node:fs');
     fs.appendFileSync(process.env.RUNS, process.env.KUBERNETES_EXEC_INFO + '\\n');
     const run = fs.readFileSync(process.env.RUNS, 'utf8').trim().split('\\n').length;
     console.log(JSON.stringify({ status: ${status} }));`,
  );
  const file = server.write('runs', '');
  const runs = () => readFileSync(file, 'utf8').split('\n').filter(Boolean);
  return { exec: { command: process.execPath, args: [script], env: [{ name: 'RUNS', value: file }] }, runs };
}

describe('tokens', () => {
  it('are read from their file again each minute, on the same connection', async () => {
    const server = await loopbackServer();
    server.write('token', 'one\n');
    const { client, clock } = await server.connect({ user: { tokenFile: 'token' } });
    await client.get(configMaps, someKey);
    server.write('token', 'two\n');
    await client.get(configMaps, someKey);
    await clock.advance(60_000);
    await client.get(configMaps, someKey);
    expect(authorizations(server)).toEqual(['Bearer one', 'Bearer one', 'Bearer two']);
    expect(server.sockets).toHaveLength(1);
  });

  it('are read again after a 401, for one more try', async () => {
    const server = await loopbackServer();
    const { client } = await server.connect({ user: { tokenFile: server.write('token', 'one') } });
    server.replies.push(
      (response) => {
        server.write('token', 'two');
        response.writeHead(401).end();
      },
      reply(401, ''),
    );
    await expect(client.patch(configMaps, someKey, [])).rejects.toMatchObject({ code: 401 });
    expect(authorizations(server)).toEqual(['Bearer one', 'Bearer two']);
  });

  it('stay in use while their file is briefly missing', async () => {
    const server = await loopbackServer();
    const tokenFile = server.write('token', 'one');
    const { client, clock, logs } = await server.connect({ user: { tokenFile } });
    await client.get(configMaps, someKey);
    rmSync(tokenFile);
    await clock.advance(60_000);
    await client.get(configMaps, someKey);
    expect(authorizations(server)).toEqual(['Bearer one', 'Bearer one']);
    expect(logs).toMatchObject([{ level: 'warn' }]);
  });

  it.each([
    [{ tokenFile: 'absent' }, /Cannot read the token.*absent/],
    [{ token: 'hunter2\nx' }, /authorization header/],
    [{ 'client-certificate-data': base64('hunter2') }, /must come together/],
    [{ 'client-certificate-data': base64('hunter2'), 'client-key-data': base64('hunter2') }, /unusable/],
    [{ exec: { command: './absent', installHint: 'Install it.' } }, /absent" was not found. Install it./],
    [{ exec: { command: `./login --token hunter2${'x'.repeat(5000)}` } }, /login …" failed/],
    [{ exec: { command: process.execPath, args: ['-p', '"hunter2"'] } }, /printed no ExecCredential/],
    [{ exec: { command: process.execPath, args: ['-e', 'console.log("hunter2");process.exit(3)'] } }, /exited with 3/],
  ])('that cannot be had send nothing and are not quoted: case %#', async (user, message) => {
    const server = await loopbackServer();
    const { client } = await server.connect({ user });
    const error = await failureOf(client.get(configMaps, someKey));
    expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringMatching(message) });
    expect(inspect(error)).not.toContain('hunter2');
    expect(server.sockets).toEqual([]);
  });

  it('do not show in the client or in a connection error', async () => {
    const server = await loopbackServer();
    const cluster = { server: server.url.replace('//', '//me:hunter2@') };
    const { client, logs } = await server.connect({ cluster, user: { token: 'hunter2' } });
    await client.get(configMaps, someKey);
    server.replies.push((response) => response.socket?.end('not HTTP, hunter2'));
    const error = await failureOf(client.get(configMaps, someKey, { retry: false }));
    expect(inspect([client, error, logs], { depth: 20, showHidden: true })).not.toContain('hunter2');
  });

  it('come from an auth provider', async () => {
    const server = await loopbackServer();
    const provider = { name: 'gcp', config: { 'access-token': 'provided', expiry: '2999-01-01T00:00:00Z' } };
    const { client } = await server.connect({ user: { 'auth-provider': provider } });
    await client.get(configMaps, someKey);
    expect(authorizations(server)).toEqual(['Bearer provided']);
  });
});

describe('an exec plugin', () => {
  it('runs once for many requests, and again near its expiry or after a 401', async () => {
    const server = await loopbackServer();
    const { exec, runs } = plugin(
      server,
      `{ token: 't' + run, expirationTimestamp: '2030-01-01T0' + run + ':00:00Z' }`,
    );
    const { client, clock } = await server.connect({ user: { exec: { ...exec, provideClusterInfo: true } } });
    await Promise.all([0, 1, 2].map(() => client.get(configMaps, someKey)));
    for (const ms of [3_500_000, 95_000]) {
      await clock.advance(ms);
      await client.get(configMaps, someKey);
    }
    server.replies.push(reply(401, ''));
    await client.get(configMaps, someKey);
    expect(authorizations(server)).toEqual([1, 1, 1, 1, 2, 2, 3].map((run) => `Bearer t${run}`));
    expect(JSON.parse(runs()[0] ?? '').spec).toMatchObject({ interactive: false, cluster: { server: server.url } });
  });

  it('can issue a certificate, which lasts if it names no expiry', async () => {
    const server = await loopbackServer();
    const { cert, key } = selfSigned('issued');
    const { exec, runs } = plugin(server, JSON.stringify({ clientCertificateData: cert, clientKeyData: key }));
    const { client, clock } = await server.connect({ user: { exec } });
    await client.get(configMaps, someKey);
    await clock.advance(3_600_000);
    await client.get(configMaps, someKey);
    expect(server.requests).toMatchObject([{ peer: 'issued' }, { peer: 'issued' }]);
    expect(runs()).toHaveLength(1);
  });

  it('is killed when it hangs', async () => {
    const server = await loopbackServer();
    const { exec } = plugin(
      server,
      `(fs.writeFileSync(__dirname + '/pid', process.pid + ''), +setInterval(() => 0, 1e3))`,
    );
    const { client, clock } = await server.connect({ user: { exec } });
    const failure = failureOf(client.get(configMaps, someKey));
    const pid = await eventually(() => JSON.parse(readFileSync(join(server.folder, 'pid'), 'utf8')));
    await clock.advance(120_000);
    expect((await failure).message).toBe('No credentials came within 120 s');
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'));
  });
});

describe('connections', () => {
  it('move to a rotated client certificate', async () => {
    const server = await loopbackServer();
    const { client, clock } = await server.connect({ user: { 'client-certificate': 'crt', 'client-key': 'key' } });
    for (const name of ['old', 'new']) {
      const { cert, key } = selfSigned(name);
      server.write('crt', cert);
      server.write('key', key);
      await clock.advance(60_000);
      await client.get(configMaps, someKey);
    }
    expect(server.requests).toMatchObject([{ peer: 'old' }, { peer: 'new' }]);
    await eventually(() => expect(server.sockets[0]?.destroyed).toBe(true));
  });

  it('carry impersonation, basic credentials and the path of the server URL', async () => {
    const server = await loopbackServer();
    const as = { as: 'ann', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/team': ['t'] } };
    const user = { username: 'u', password: 'p', ...as };
    const { client } = await server.connect({ cluster: { server: `${server.url}/k8s/c-1/` }, user });
    await client.get(configMaps, someKey);
    expect(server.requests[0]).toMatchObject({
      url: '/k8s/c-1/api/v1/namespaces/shop/configmaps/settings',
      groups: ['a', 'b'],
      headers: {
        authorization: `Basic ${base64('u:p')}`,
        'impersonate-user': 'ann',
        'impersonate-uid': '7',
        'impersonate-extra-x.io%2fteam': 't',
      },
    });
  });

  describe.each(['directly', 'through a proxy'])('made %s', (route) => {
    const stranger = base64(selfSigned('api.internal').cert);

    async function setUp(cluster: object) {
      const server = await loopbackServer(selfSigned('api.internal', { loopback: false }));
      const tunnels: unknown[] = [];
      const proxy = createServer().on('connect', (request, socket: Socket) => {
        tunnels.push(request.url);
        const upstream = dial(server.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
        socket.on('error', () => upstream.destroy()).pipe(upstream);
        upstream.on('error', () => socket.destroy()).pipe(socket);
      });
      const proxyUrl = route === 'directly' ? undefined : `http://127.0.0.1:${(await listen(proxy)).port}`;
      const { cert, key } = selfSigned('me');
      const user = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
      const { client } = await server.connect({ cluster: { 'proxy-url': proxyUrl, ...cluster }, user });
      return { ...server, client, tunnels };
    }

    it.each([
      { 'tls-server-name': 'api.internal' },
      { 'insecure-skip-tls-verify': true, 'certificate-authority-data': undefined },
    ])('are kept alive with %j', async (cluster) => {
      const { client, requests, sockets, tunnels, port } = await setUp(cluster);
      for (let round = 0; round < 3; round++) await client.get(configMaps, someKey);
      expect(requests).toMatchObject(Array(3).fill({ peer: 'me' }));
      expect(sockets).toHaveLength(1);
      expect(tunnels).toEqual(route === 'directly' ? [] : [`127.0.0.1:${port}`]);
    });

    it.each([
      ['its address is not in its certificate', {}],
      ['it has another name', { 'tls-server-name': 'other.internal' }],
      ['it has another authority', { 'tls-server-name': 'api.internal', 'certificate-authority-data': stranger }],
    ])('refuse a server when %s', async (_, cluster) => {
      const { client, requests } = await setUp(cluster);
      await expect(client.get(configMaps, someKey)).rejects.toThrow(/certificate/);
      expect(requests).toEqual([]);
    });
  });

  it('can be plain HTTP, but carry no token to a proxy that way', async () => {
    const { port, sockets } = await listen(createServer((_, response) => response.end('{"metadata":{}}')));
    const url = `http://127.0.0.1:${port}`;
    const { connect } = await loopbackServer();
    const proxied = await connect({ cluster: { server: url, 'proxy-url': url }, user: { token: 't' } });
    await expect(proxied.client.get(configMaps, someKey)).rejects.toThrow('not sent unencrypted');
    expect(sockets).toEqual([]);
    const direct = await connect({ cluster: { server: url } });
    expect(await direct.client.get(configMaps, someKey)).toMatchObject({ kind: 'ConfigMap' });
  });
});

describe("a caller's KubeConfig", () => {
  it('is used for one context, is not changed, and can be switched without effect', async () => {
    const server = await loopbackServer();
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromOptions({
      currentContext: 'a',
      clusters: [{ name: 'it', server: server.url, caData: base64(server.ca) }],
      users: ['a', 'b'].map((name) => ({ name, token: `token-${name}` })),
      contexts: ['a', 'b'].map((name) => ({ name, cluster: 'it', user: name, namespace: `space-${name}` })),
    });
    const current = await testClient({ kubeConfig });
    const named = await testClient({ kubeConfig, context: 'b' });
    expect(kubeConfig.getCurrentContext()).toBe('a');
    kubeConfig.setCurrentContext('b');
    for (const { client } of [current, named]) await client.get(configMaps, someKey);
    expect(authorizations(server)).toEqual(['Bearer token-a', 'Bearer token-b']);
    expect(named.client).toMatchObject({ server: server.url, context: 'b', namespace: 'space-b' });
    await expect(testClient({ kubeConfig, context: 'c' })).rejects.toThrow('no cluster for the context "c"');
  });
});
