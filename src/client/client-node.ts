// Importing client-node costs most of a second and 70 MB, so only proxies and auth providers do.
import type { Agent, RequestOptions } from 'node:https';
import { ConfigError } from '../support/errors.js';
import type { JsonObject } from '../support/json.js';
import type { ClusterEntry } from './kubeconfig-file.js';
import type { KubeConfigLike } from './kubeconfig.js';

/** A client-node KubeConfig of one cluster and one user. */
export async function kubeConfigFor(cluster: ClusterEntry, authProvider?: JsonObject): Promise<KubeConfigLike> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const { server = '', proxyUrl } = cluster;
  const kubeConfig = new KubeConfig();
  // Only headers and the tunnel are taken from it, and without this flag it refuses a plain HTTP server.
  kubeConfig.loadFromClusterAndUser(
    { name: 'it', server, proxyUrl, skipTLSVerify: true },
    { name: 'us', authProvider },
  );
  return kubeConfig;
}

/** A keep-alive agent that goes through the cluster's proxy. It has no TLS settings: each request brings them. */
export async function proxyAgent(cluster: ClusterEntry): Promise<Agent> {
  if (!/^(https?|socks5h?):/.test(cluster.proxyUrl ?? '') || !URL.canParse(cluster.proxyUrl ?? '')) {
    throw new ConfigError("The kubeconfig's proxy-url must be an http, https or socks5 URL");
  }
  const options: RequestOptions = {};
  await (await kubeConfigFor(cluster)).applyToHTTPSOptions(options);
  return Object.assign(options.agent as Agent, {
    keepAlive: true,
    options: { keepAlive: true, noDelay: true, path: null },
  });
}
