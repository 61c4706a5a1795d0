import { request, type Agent } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import memoize from 'lodash/memoize.js';

/** Where an API server is, and who calls it. */
export interface Login {
  readonly server: string;
  /** The server's certificate authority, as PEM. */
  readonly ca: string;
  readonly token: string;
}

// Reading the certificate again for each connection would cost half as much as the handshake.
const trustIn = memoize((ca: string) => ({ secureContext: createSecureContext({ ca }) }));

/** Without an agent, each request has a connection of its own, so that a restart of the server leaves no dead socket. */
export function send(
  { server, ca, token }: Login,
  method: string,
  path: string,
  { body, headers, agent }: { body?: unknown; headers?: Record<string, string>; agent?: Agent } = {},
): Promise<{ code: number; body: string }> {
  return new Promise((resolve, reject) => {
    const outgoing = request(server + path, {
      method,
      ...trustIn(ca),
      agent: agent ?? false,
      timeout: 60_000,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
    });
    outgoing.on('response', (response) => {
      text(response).then((body) => resolve({ code: response.statusCode ?? 0, body }), reject);
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`${method} ${path} got no answer`)));
    outgoing.on('error', reject);
    const payload = body === undefined ? '' : JSON.stringify(body);
    outgoing.setHeader('content-length', Buffer.byteLength(payload)).end(payload);
  });
}
