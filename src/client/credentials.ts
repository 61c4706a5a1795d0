import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { ConfigError, messageOf } from '../support/errors.js';
import { kubeConfigFor } from './client-node.js';
import { runExecPlugin, type ExecCredential } from './exec-plugin.js';
import type { KubeConfigLike, Destination } from './kubeconfig.js';

export type Headers = Record<string, string | string[]>;

/** What it takes to trust the server and to be known by it. */
export interface Credentials {
  readonly headers: Headers;
  readonly tls: Pick<
    RequestOptions,
    'ca' | 'cert' | 'key' | 'pfx' | 'passphrase' | 'servername' | 'rejectUnauthorized'
  >;
  /** When an exec plugin's answer runs out. */
  readonly expiresAt?: number | undefined;
}

/** Reads the credentials afresh, from wherever they come. */
export async function loadCredentials(
  { cluster, user, delegate }: Destination,
  signal: AbortSignal,
): Promise<Credentials> {
  if (delegate) return askKubeConfig(delegate);
  const [ca, cert, key, fileToken] = await Promise.all([
    readInlineOrFile('certificate authority', cluster.caData, cluster.caFile),
    readInlineOrFile('client certificate', user.certData, user.certFile),
    readInlineOrFile('client key', user.keyData, user.keyFile),
    readInlineOrFile('token', undefined, user.tokenFile),
  ]);
  if (fileToken?.trim() === '') throw new ConfigError(`The token file ${user.tokenFile} is empty`, { retryable: true });
  const ownToken = fileToken ?? user.token;
  const issued: ExecCredential =
    user.exec && !ownToken && !cert ? await runExecPlugin(user.exec, cluster, ca, signal) : {};
  const token = ownToken ?? issued.token;
  const headers: Headers = { ...user.impersonation };
  if (token) headers.authorization = `Bearer ${token.trim()}`;
  else if (user.username) headers.authorization = basicAuthorization(`${user.username}:${user.password ?? ''}`);
  else if (user.authProvider) {
    const provided = await askKubeConfig(await kubeConfigFor(cluster, user.authProvider));
    if (!provided.headers.authorization) throw new ConfigError("The kubeconfig's auth-provider gave no token");
    Object.assign(headers, provided.headers);
  }
  const identity = issued.cert ? { cert: issued.cert, key: issued.key } : { cert, key };
  if (!identity.cert !== !identity.key) throw new ConfigError('A client certificate and its key must come together');
  const tls = { ca, ...identity, servername: cluster.tlsServerName, rejectUnauthorized: !cluster.skipTlsVerify };
  return { headers, tls, expiresAt: issued.expiresAt };
}

async function readInlineOrFile(noun: string, base64?: string, path?: string): Promise<string | undefined> {
  if (base64) return Buffer.from(base64, 'base64').toString();
  try {
    return path && (await readFile(path, 'utf8'));
  } catch (error) {
    throw new ConfigError(`Cannot read the ${noun}: ${messageOf(error)}`, { retryable: true });
  }
}

function basicAuthorization(userAndPassword: string): string {
  return `Basic ${Buffer.from(userAndPassword).toString('base64')}`;
}

async function askKubeConfig(kubeConfig: KubeConfigLike): Promise<Credentials> {
  const options: RequestOptions = {};
  try {
    await kubeConfig.applyToHTTPSOptions(options);
  } catch (error) {
    // Other than a system error, its text can be a plugin's output or a token endpoint's reply.
    const cause = error instanceof Error && 'syscall' in error ? error.message : 'its plugin or auth provider failed';
    throw new ConfigError(`The KubeConfig gave no credentials: ${cause}`, { retryable: true });
  }
  const headers: Headers = options.auth ? { authorization: basicAuthorization(options.auth) } : {};
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    if (value !== undefined) headers[name.toLowerCase()] = Array.isArray(value) ? value : String(value).trim();
  }
  const { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized = true } = options;
  return { headers, tls: { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized } };
}
