import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request as httpsRequest } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { ControlPlane } from '../../../src/testing/control-plane/index.js';
import { formatKubeConfig, readKubeConfig } from '../../../src/testing/control-plane/kubeconfig.js';
import { FaultSchedule, type Draw, type FaultOptions, type FaultType } from './schedule.js';
import { bodyOf, expiredEvent, lines, refuse, writeSplit } from './wire.js';

export { faultTypes, type FaultType } from './schedule.js';

/** A request of the operator's. */
export interface ProxiedRequest {
  readonly method: string;
  /** The path with its query. */
  readonly url: string;
  readonly path: string;
  readonly body: string;
  readonly isWatch: boolean;
  /** It asks for a change. A dry run does not. */
  readonly isWrite: boolean;
  /** It concerns Event objects. */
  readonly isEvent: boolean;
}

export type Obstacle = 'unreachable' | 'forbidden';

export interface FaultProxyOptions extends FaultOptions {
  /** Whose credentials the operator gets. Defaults to a new audited user. */
  kubeConfig?: string;
  /** The request waits for this before it goes to the server. If it throws, `close()` does too. */
  beforeForward?(request: ProxiedRequest): Promise<void> | void;
  /** Says whether the server is out of reach for a request, or takes it to come from a user with no permissions. */
  obstacle?(request: ProxiedRequest): Obstacle | undefined;
  /** Gives another body to send, as a mutating webhook would change the object. */
  rewrite?(request: ProxiedRequest): string | undefined;
  /** Hears the server's answer to a write before the operator does, and even if the operator never does. */
  afterWrite?(request: ProxiedRequest, code: number, answer: string): void;
}

function describeRequest({ method = 'GET', url = '/' }: IncomingMessage, body: Buffer): ProxiedRequest {
  const { pathname: path, searchParams: query } = new URL(url, 'https://127.0.0.1');
  return {
    method,
    url,
    path,
    body: body.toString(),
    isWatch: ['true', '1'].includes(query.get('watch') ?? ''),
    isWrite: !['GET', 'HEAD'].includes(method) && !query.has('dryRun'),
    isEvent: /^\/(api|apis\/events\.k8s\.io)\/v1\/(namespaces\/[^/]+\/)?events(\/|$)/.test(path),
  };
}

function faultsBeforeForwarding({ isWatch, isWrite, url }: ProxiedRequest): FaultType[] {
  const faults: FaultType[] = ['drop', 'stall', 'split', '429', '500', '401'];
  if (isWrite) faults.push('lostReply');
  // Only a watch and the later pages of a list can expire.
  if (isWatch || /[?&]continue=[^&]/.test(url)) faults.push('410');
  return faults;
}

const faultsOfWatchEvents: FaultType[] = ['drop', 'stall', 'split', 'delay', '410'];

/** Starts a loopback proxy to a control plane that misbehaves on purpose. Give the operator its `kubeConfig`. */
export async function startFaultProxy(
  plane: Pick<ControlPlane, 'kubeConfig' | 'user'>,
  options: FaultProxyOptions = {},
) {
  const folder = dirname(plane.kubeConfig);
  const identity = readKubeConfig(options.kubeConfig ?? (await plane.user(randomUUID())));
  const agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca: identity.ca }) });
  const schedule = new FaultSchedule(options);
  const stalled = new Set<ServerResponse>();
  const open = new Set<ServerResponse>();
  const watches = new Map<ServerResponse, ProxiedRequest>();
  const hookErrors: unknown[] = [];
  let plannedCut: { writesLeft: number; done(request: ProxiedRequest): void } | undefined;
  let isCut = false;

  async function handle(incoming: IncomingMessage, response: ServerResponse) {
    const body = await bodyOf(incoming);
    if (isCut) return response.destroy();
    const request = describeRequest(incoming, body);
    if (request.isWatch) watches.set(response, request);
    const obstacle = options.obstacle?.(request);
    if (obstacle === 'unreachable') return response.destroy();
    if (obstacle === 'forbidden') incoming.headers['impersonate-user'] = 'nobody';
    const draw = schedule.nextRequest();
    const fault = draw.fault(faultsBeforeForwarding(request));
    if (fault && fault !== 'split' && fault !== 'lostReply') return interrupt(fault, request, response);

    await (async () => options.beforeForward?.(request))().catch((error) => hookErrors.push(error));
    if (isCut) return response.destroy();
    const sent = Buffer.from(options.rewrite?.(request) ?? body);
    const cut = request.isWrite && !request.isEvent ? countWrite() : undefined;
    if (cut) {
      await forward(incoming, sent)
        .then((answer) => readAnswer(request, answer))
        .finally(() => cut.done(request));
      return response.destroy();
    }

    const answer = await forward(incoming, sent, request.isWatch ? response : undefined);
    const { statusCode = 500, headers } = answer;
    if (request.isWatch && statusCode === 200) return relayWatch(answer, request, response, draw);
    const reply = await readAnswer(request, answer);
    if (fault === 'lostReply' && statusCode < 300) return interrupt(fault, request, response);
    response.writeHead(statusCode, headers);
    await write(response, reply, fault);
    response.end();
  }

  async function readAnswer(request: ProxiedRequest, answer: IncomingMessage) {
    const reply = await bodyOf(answer);
    try {
      if (request.isWrite) options.afterWrite?.(request, answer.statusCode ?? 500, reply.toString());
    } catch (error) {
      hookErrors.push(error);
    }
    return reply;
  }

  function countWrite() {
    const cut = plannedCut;
    if (!cut || --cut.writesLeft > 0) return undefined;
    [plannedCut, isCut] = [undefined, true];
    for (const response of open) if (response.headersSent) response.destroy();
    return cut;
  }

  // A watch ends with its client. Any other request runs to its end, as it would on a real network.
  function forward({ method, url, headers }: IncomingMessage, body: Buffer, client?: ServerResponse) {
    return new Promise<IncomingMessage>((resolve, reject) => {
      // Faults go by lines and characters, so the answer must not be compressed.
      const { host, 'accept-encoding': encoding, ...kept } = headers;
      if (kept['content-length']) kept['content-length'] = String(body.length);
      const outgoing = httpsRequest(identity.server + url, { method, headers: kept, agent }, resolve);
      outgoing.on('error', reject).end(body);
      if (client?.destroyed) outgoing.destroy();
      client?.on('close', () => outgoing.destroy());
    });
  }

  async function relayWatch(answer: IncomingMessage, request: ProxiedRequest, response: ServerResponse, draw: Draw) {
    if (isCut) return response.destroy();
    response.writeHead(200, answer.headers).flushHeaders();
    for await (const line of lines(answer)) {
      const fault = draw.fault(faultsOfWatchEvents);
      if (fault && fault !== 'split' && fault !== 'delay') return interrupt(fault, request, response);
      if (fault === 'delay') {
        schedule.counts.delay++;
        await delay(draw.delayMs());
      }
      await write(response, line, fault);
    }
    response.end();
  }

  async function write(response: ServerResponse, bytes: Buffer, fault: FaultType | undefined) {
    if (fault !== 'split') return void response.write(bytes);
    schedule.counts.split++;
    await writeSplit(response, bytes);
  }

  function interrupt(fault: FaultType, request: ProxiedRequest, response: ServerResponse) {
    schedule.counts[fault]++;
    if (fault === 'stall') stalled.add(response);
    else if (fault === 'drop' || fault === 'lostReply') response.destroy();
    else if (fault === '410' && request.isWatch) response.end(expiredEvent);
    else refuse(response, Number(fault));
  }

  function unstall() {
    for (const response of stalled) response.destroy();
  }

  // The API server's own certificate, so that the operator trusts the proxy as it trusts the server.
  const [key, cert] = ['serving.key', 'serving.crt'].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ key, cert, keepAliveTimeout: 0 }, (incoming, response) => {
    open.add(response);
    response.on('close', () => [open, stalled, watches].forEach((set) => set.delete(response)));
    handle(incoming, response).catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const kubeConfig = join(folder, `proxy-${randomUUID()}.kubeconfig`);
  writeFileSync(kubeConfig, formatKubeConfig({ ...identity, server: url }), { mode: 0o600 });

  return {
    /** For the operator. The control plane's `requests()` takes it too, and lists what reached the server. */
    kubeConfig,
    server: url,
    /** How often each fault has happened. */
    counts: schedule.counts as Readonly<typeof schedule.counts>,
    /** Turns faults on, or changes how often they come. */
    setRate: (rate: number) => void (schedule.rate = rate),
    /** Ends the connections that are stalled now. The operator would take over a minute to give up on a watch. */
    unstall,
    /** Ends the open watches that would now meet an obstacle. The server checks permissions only when one begins. */
    endObstructedWatches() {
      for (const [response, request] of watches) if (options.obstacle?.(request)) response.destroy();
    },
    /** Stops all faults, ends stalled connections, and lifts a cut. */
    calm() {
      [schedule.rate, plannedCut, isCut] = [0, undefined, false];
      unstall();
    },
    /**
     * The nth write from now on that is not an Event reaches the server. Its reply, open watches and all later requests
     * are dropped until `calm()`. Resolves with that write once the server has answered it.
     */
    cutAfterWrites(writes: number) {
      if (!Number.isInteger(writes) || writes < 1) throw new RangeError('cutAfterWrites counts writes from 1');
      return new Promise<ProxiedRequest>((done) => (plannedCut = { writesLeft: writes, done }));
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      agent.destroy();
      await closed;
      if (hookErrors.length > 0) throw hookErrors[0];
    },
  };
}

export type FaultProxy = Awaited<ReturnType<typeof startFaultProxy>>;
