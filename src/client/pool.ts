import http from 'node:http';
import https from 'node:https';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../support/clock.js';
import { ConfigError, messageOf } from '../support/errors.js';
import type { Logger } from '../support/logger.js';
import { proxyAgent } from './client-node.js';
import { loadCredentials, type Credentials, type Headers } from './credentials.js';
import type { Destination } from './kubeconfig.js';
import type { Waits } from './waits.js';

const rereadMs = 60_000;
const rereadAfterFailureMs = 5_000;
const expiryMarginMs = 10_000;
const loadDeadlineMs = 120_000;
// Load balancers drop an idle connection silently, some after a minute.
const idleSocketMs = 50_000;

/** One set of credentials, and the pool of connections made with them. */
export interface Session {
  readonly credentials: Credentials;
  readonly agent: http.Agent;
  readonly tls: Pick<ConnectionOptions, 'secureContext' | 'servername' | 'rejectUnauthorized'>;
}

/** Opens requests to one server, keeping its connections alive and its credentials fresh. */
export class Pool {
  /** The server's URL, with no trailing slash and no password. */
  readonly server: string;
  readonly host: string;
  readonly #hostname: string;
  readonly #port: string;
  readonly #pathPrefix: string;
  readonly #secure: boolean;
  readonly #destination: Destination;
  #session: Session | undefined;
  #freshUntil = 0;
  #loading: Promise<Session> | undefined;

  constructor(
    destination: Destination,
    private readonly clock: Clock,
    private readonly logger: Logger,
    private readonly waits: Waits,
  ) {
    const url = parseServer(destination);
    this.#pathPrefix = url.pathname.replace(/\/+$/, '');
    this.server = url.origin + this.#pathPrefix;
    this.host = url.host;
    this.#hostname = url.hostname.replace(/^\[|\]$/g, '');
    this.#port = url.port;
    this.#secure = url.protocol === 'https:';
    this.#destination = { ...destination, cluster: { ...destination.cluster, server: this.server } };
  }

  /** The session, unless its credentials are due to be read again. */
  get fresh(): Session | undefined {
    return this.clock.now() < this.#freshUntil ? this.#session : undefined;
  }

  /** Reads the credentials again, once for all who ask meanwhile. */
  refresh(): Promise<Session> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  /** Notes that the server refused a session's credentials. */
  expire(session: Session): void {
    if (session === this.#session) this.#freshUntil = 0;
  }

  open({ agent, tls, credentials }: Session, method: string, path: string, headers: Headers): http.ClientRequest {
    return (this.#secure ? https : http).request({
      agent,
      method,
      hostname: this.#hostname,
      port: this.#port,
      path: this.#pathPrefix + path,
      headers: Object.assign(headers, credentials.headers),
      ...tls,
    });
  }

  /** Closes the idle connections. When one has gone dead, the rest have usually gone with it. */
  dropIdle(): void {
    const idle = Object.values(this.#session?.agent.freeSockets ?? {}).flat();
    for (const socket of idle) socket?.destroy();
  }

  close(): void {
    this.#session?.agent.destroy();
  }

  async #load(): Promise<Session> {
    try {
      const session = await this.waits.run<Session>({
        deadlineMs: loadDeadlineMs,
        signal: undefined,
        start: ({ resolve, reject }) => {
          const giveUp = new AbortController();
          loadCredentials(this.#destination, giveUp.signal)
            .then((credentials) => this.#sessionFor(credentials))
            .then(resolve, reject);
          return () => giveUp.abort();
        },
        onDeadline: ({ reject }) =>
          reject(new ConfigError(`No credentials came within ${loadDeadlineMs / 1000} s`, { retryable: true })),
      });
      if (this.#session && this.#session.agent !== session.agent) {
        // Requests in flight finish on the old connections, which then close.
        Object.assign(this.#session.agent, { keepAlive: false });
        this.dropIdle();
      }
      const [now, { expiresAt }] = [this.clock.now(), session.credentials];
      this.#freshUntil = expiresAt === undefined ? now + rereadMs : Math.max(now + 1000, expiresAt - expiryMarginMs);
      return (this.#session = session);
    } catch (error) {
      this.waits.throwIfEnded(undefined);
      // Files can be caught in mid-rotation. Credentials that the server has not refused may well still work.
      if (!this.#session || this.#freshUntil === 0) throw error;
      this.logger.warn({ error: messageOf(error) }, 'Cannot renew the credentials; keeping the old ones');
      this.#freshUntil = this.clock.now() + rereadAfterFailureMs;
      return this.#session;
    }
  }

  async #sessionFor(credentials: Credentials): Promise<Session> {
    this.#checkHeaders(credentials.headers);
    const previous = this.#session;
    if (previous && isDeepStrictEqual(previous.credentials.tls, credentials.tls)) return { ...previous, credentials };
    const { servername, rejectUnauthorized, ...material } = credentials.tls;
    let secureContext;
    try {
      secureContext = createSecureContext(material);
    } catch (error) {
      throw new ConfigError(`The client certificate or its key is unusable: ${messageOf(error)}`, { retryable: true });
    }
    const { cluster } = this.#destination;
    const agent = cluster.proxyUrl ? await proxyAgent(cluster) : this.#directAgent();
    return { credentials, agent, tls: { secureContext, servername, rejectUnauthorized } };
  }

  #directAgent(): http.Agent {
    const pooling = { keepAlive: true, keepAliveMsecs: 15_000, timeout: idleSocketMs };
    // All its connections are alike, so it need not spell out twenty options twice a request to tell them apart.
    return Object.assign(new (this.#secure ? https : http).Agent(pooling), { getName: () => this.host });
  }

  #checkHeaders(headers: Headers): void {
    for (const [name, value] of Object.entries(headers)) {
      if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
        throw new ConfigError(`The credentials put a character in the ${name} header that HTTP does not allow`);
      }
    }
    const staysLocal = /^(localhost|::1|127(\.\d+){3})$/.test(this.#hostname) && !this.#destination.cluster.proxyUrl;
    if (headers.authorization && !this.#secure && !staysLocal) {
      throw new ConfigError(`Credentials are not sent unencrypted to ${this.server}: use https`);
    }
  }
}

function parseServer({ cluster: { server = '' }, context }: Destination): URL {
  const text = server.includes('://') ? server : `https://${server}`;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ConfigError(`The cluster of the context "${context}" needs an http or https URL as its server`);
}
