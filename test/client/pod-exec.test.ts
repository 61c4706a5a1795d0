import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { describe, expect, it } from 'vitest';
import { WebSocketServer, type WebSocket } from 'ws';
import { eventually } from '../helpers/helpers.js';
import { failureOf, loopbackServer, reply } from '../helpers/loopback-server.js';
import { socksProxy } from './proxies.js';

const pod = { namespace: 'shop', name: 'db-0' };
const date = { command: ['date'] };
const send = (socket: WebSocket, channel: number, data: string | Buffer) =>
  socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]));
const end = (socket: WebSocket, status: object = { status: 'Success' }) => send(socket, 3, JSON.stringify(status));

/** Stands in for a pod's end of the protocol, because the tests' control plane has no node. */
async function standIn(run: (socket: WebSocket) => unknown, protocol = 'v5.channel.k8s.io') {
  const server = await loopbackServer();
  const sessions: { socket: WebSocket; request: IncomingMessage }[] = [];
  new WebSocketServer({ server: server.server, handleProtocols: () => protocol }).on(
    'connection',
    (socket, request) => {
      sessions.push({ socket, request });
      send(socket, 1, '');
      run(socket);
    },
  );
  return { ...server, ...(await server.connect({ user: { token: 't' } })), sessions };
}

describe('a command in a pod', () => {
  it('is sent word by word, with the credentials', async () => {
    const { client, sessions, url } = await standIn(end);
    const command = ['sh', '-c', 'a&b=c #é+', ''];
    await client.exec(pod, { command, container: 'main' });
    const { pathname, searchParams } = new URL(url + sessions[0]?.request.url);
    expect([pathname, searchParams.getAll('command'), searchParams.get('container')]).toEqual([
      '/api/v1/namespaces/shop/pods/db-0/exec',
      command,
      'main',
    ]);
    expect(sessions[0]?.request.headers.authorization).toBe('Bearer t');
  });

  it('gives both outputs and the exit code', async () => {
    const { client } = await standIn((socket) => {
      for (const byte of Buffer.from('é😀')) send(socket, 1, Buffer.of(byte));
      send(socket, 2, 'oops');
      end(socket, { status: 'Failure', details: { causes: [{ reason: 'ExitCode', message: '3' }] } });
    });
    expect(await client.exec(pod, date)).toEqual({ exitCode: 3, stdout: 'é😀', stderr: 'oops' });
  });

  it.each(['', 'x'.repeat(100_000)])('reads its input to the end (%#)', async (stdin) => {
    const { client } = await standIn((socket) =>
      socket.on('message', (data: Buffer) => (data[0] === 255 ? end(socket) : send(socket, 1, data.subarray(1)))),
    );
    expect(await client.exec(pod, { command: ['cat'], stdin })).toEqual({ exitCode: 0, stdout: stdin, stderr: '' });
  });

  it('goes through a proxy', async () => {
    const { connect, port } = await standIn(end);
    const proxy = await socksProxy(port);
    const { client } = await connect({ cluster: { 'proxy-url': proxy.url } });
    expect([(await client.exec(pod, date)).exitCode, proxy.tunnels]).toEqual([0, [`127.0.0.1:${port}`]]);
  });

  it.each<[string, (socket: WebSocket) => void]>([
    ['more than the limit of 5 bytes', (socket) => [1, 2].forEach((channel) => send(socket, channel, 'abc'))],
    ['closed before the command ended', (socket) => socket.close()],
    ['executable file not found', (socket) => end(socket, { status: 'Failure', message: 'executable file not found' })],
    ['no exit code', (socket) => send(socket, 3, '{')],
  ])('fails with "%s", and is not run again', async (message, run) => {
    const { client, sessions } = await standIn(run);
    await expect(client.exec(pod, { ...date, maxOutputBytes: 5 })).rejects.toThrow(message);
    expect(sessions).toHaveLength(1);
  });

  it('is not quoted when the API server cannot reach the kubelet', async () => {
    const message = 'Post "https://node/exec/shop/db-0/db?command=mysql&command=-phunter2&error=1": connection refused';
    const { client } = await standIn((socket) => end(socket, { status: 'Failure', message }));
    await expect(client.exec(pod, { command: ['mysql', '-phunter2'] })).rejects.toThrow(
      'Post "https://node/exec/shop/db-0/db?(omitted)": connection refused',
    );
  });

  it('refuses input on a server that cannot close it', async () => {
    const { client } = await standIn(() => undefined, 'v4.channel.k8s.io');
    await expect(client.exec(pod, { ...date, stdin: 'a' })).rejects.toThrow('Kubernetes 1.30');
  });

  it('has no deadline once it runs, and hangs up on an abort', async () => {
    const { client, clock, sessions } = await standIn(() => undefined);
    const controller = new AbortController();
    const failure = failureOf(client.exec(pod, date, { signal: controller.signal }));
    await eventually(() => expect([sessions.length, clock.pending]).toEqual([1, []]));
    controller.abort(new Error('Out of time'));
    expect(await failure).toBe(controller.signal.reason);
    await once(sessions[0]!.socket, 'close');
  });

  it('is not sent past the fence', async () => {
    const { client, sockets } = await standIn(end);
    await expect(client.exec(pod, date, { beforeSend: () => expect.fail('Deposed') })).rejects.toThrow('Deposed');
    expect(sockets).toEqual([]);
  });

  it.each([{ command: [] }, { command: 'date' as never }, { ...date, maxOutputBytes: 0 }])(
    'is refused as %j',
    async (command) => {
      const { client } = await standIn(end);
      await expect(client.exec(pod, command)).rejects.toMatchObject({ name: 'ValidationError' });
    },
  );

  it('reads the credentials again after a 401, and times out on a silent server', async () => {
    const server = await loopbackServer();
    const { client, clock } = await server.connect({ user: { tokenFile: server.write('token', 'one') } });
    server.replies.push(
      (response, request) => (server.write('token', 'two'), reply(401, '')(response, request)),
      () => undefined,
    );
    const failure = failureOf(client.exec(pod, date));
    await eventually(() => expect(server.requests[1]?.headers.authorization).toBe('Bearer two'));
    await clock.advance(30_000);
    expect((await failure).message).toContain('no answer came within 30 s');
  });
});
