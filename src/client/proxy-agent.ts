import type { Agent } from 'node:http';
import type { ConnectionOptions } from 'node:tls';
import { ConfigError, messageOf } from '../support/errors.js';

/** A proxy could not be reached or made no tunnel, so the server has seen nothing of the request. */
export class ProxyError extends Error {}

/** A keep-alive agent that tunnels through a proxy. `tls` is for the server behind it, and absent for plain HTTP. */
export async function proxyAgent(proxy: string, tls: ConnectionOptions | undefined): Promise<Agent> {
  if (!/^(https?|socks5h?):/.test(proxy) || !URL.canParse(proxy)) {
    throw new ConfigError("The kubeconfig's proxy-url, or HTTPS_PROXY, must be an http, https or socks5 URL");
  }
  // The agents decode the login only while they connect, and would leave the socket behind.
  if (!hasValidEscapes(proxy)) throw new ConfigError("The proxy's user or password has a bare %: write it as %25");
  // With socks5h the proxy resolves the server's name, which is what Go does for socks5 too.
  const agent = proxy.startsWith('socks')
    ? new (await import('socks-proxy-agent')).SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), {
        keepAlive: true,
      })
    : new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { keepAlive: true });
  const tunnel = agent.connect.bind(agent);
  agent.connect = async (request, options) => {
    try {
      let code = 200;
      request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (code = statusCode));
      const socket = await tunnel(request, { ...options, ...tls, secureEndpoint: tls !== undefined });
      // The agent would pass the proxy's refusal off as the server's, and a 403 would look like a missing permission.
      if (code !== 200) throw new Error(`it answered ${code}`);
      return socket;
    } catch (error) {
      throw new ProxyError(`the proxy ${new URL(proxy).host} made no connection: ${messageOf(error)}`);
    }
  };
  return agent;
}

function hasValidEscapes(url: string): boolean {
  try {
    decodeURIComponent(url);
    return true;
  } catch {
    return false;
  }
}
