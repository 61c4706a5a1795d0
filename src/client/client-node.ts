import type { RequestOptions } from 'node:https';
import { refuseContentAsPath, withoutArguments } from '../support/content-as-path.js';
import { ConfigError } from '../support/errors.js';
import { getOwn, type JsonObject } from '../support/json.js';
import type { Credentials, Headers } from './credentials.js';
import type { KubeConfigLike } from './kubeconfig.js';

/** Asks a client-node `KubeConfig` for its headers and its TLS settings. */
export async function credentialsOfKubeConfig(kubeConfig: KubeConfigLike): Promise<Credentials> {
  const options: RequestOptions = {};
  try {
    await kubeConfig.applyToHTTPSOptions(options);
  } catch (error) {
    throw new ConfigError(`The KubeConfig gave no credentials: ${causeOf(error)}`, { retryable: true });
  }
  const headers: Headers = options.auth
    ? { authorization: `Basic ${Buffer.from(options.auth).toString('base64')}` }
    : {};
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    if (value !== undefined) headers[name.toLowerCase()] = Array.isArray(value) ? value : String(value).trim();
  }
  const { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized = true } = options;
  return { headers, tls: { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized } };
}

/** The `Authorization` header from one of client-node's auth providers, such as `gcp` or `azure`. */
export async function authorizationOfProvider(authProvider: JsonObject, server = ''): Promise<string> {
  // Importing client-node costs most of a second and 70 MB, so only a program that needs it pays for it.
  const { KubeConfig } = await import('@kubernetes/client-node');
  const kubeConfig = new KubeConfig();
  // Only the header is taken from it, and without this flag it refuses a plain HTTP server.
  kubeConfig.loadFromClusterAndUser({ name: 'it', server, skipTLSVerify: true }, { name: 'us', authProvider });
  const { authorization } = (await credentialsOfKubeConfig(kubeConfig)).headers;
  if (!authorization) throw new ConfigError("The kubeconfig's auth-provider gave no token");
  return String(authorization);
}

// Unless it is a system error, the text can be a plugin's output or a token endpoint's reply, so only the code is given.
function causeOf(error: unknown): string {
  if (error instanceof Error && 'syscall' in error) {
    const { path = '', syscall, message } = error as NodeJS.ErrnoException;
    if (syscall?.startsWith('spawn')) return message.replace(path, withoutArguments);
    refuseContentAsPath('credentials of the KubeConfig', path);
    return message;
  }
  const code = getOwn(error, 'code');
  return `its plugin or auth provider failed${typeof code === 'string' && /^[A-Z_]+$/.test(code) ? ` with ${code}` : ''}`;
}
