import { spawn } from 'node:child_process';
import { ConfigError, messageOf } from '../support/errors.js';
import { getOwn, valueAt } from '../support/json.js';
import type { ClusterEntry, ExecEntry } from './kubeconfig-file.js';
import { parseJson } from './parse-json.js';

/** What a credential plugin issued. */
export interface ExecCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expiresAt?: number;
}

/** Runs a kubeconfig's `exec` plugin. Its output never reaches an error. */
export async function runExecPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<ExecCredential> {
  const clusterInfo = {
    server: cluster.server,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'insecure-skip-tls-verify': cluster.skipTlsVerify,
    'tls-server-name': cluster.tlsServerName,
    'proxy-url': cluster.proxyUrl,
    config: cluster.execConfig,
  };
  const request = {
    apiVersion: exec.apiVersion ?? 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo : undefined },
  };
  const failure = (why: string): Error =>
    new ConfigError(`The credential plugin "${exec.command}" ${why}`, { retryable: true });
  const output = await outputOf(exec, JSON.stringify(request), signal).catch((error: unknown) => {
    const missing = getOwn(error, 'code') === 'ENOENT';
    throw failure(missing ? `was not found. ${exec.installHint ?? ''}`.trim() : `failed: ${messageOf(error)}`);
  });
  const answer = parseJson(output);
  const field = (name: string): string | undefined => {
    const value = valueAt(answer, ['status', name]);
    return typeof value === 'string' && value !== '' ? value : undefined;
  };
  const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map(field);
  if (!token && !cert) throw failure('printed no ExecCredential with a token or a certificate');
  return { token, cert, key, expiresAt: Date.parse(field('expirationTimestamp') ?? '') || Infinity };
}

function outputOf({ command, args, env }: ExecEntry, request: string, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    // As under kubectl, the plugin talks to the user on standard error.
    const child = spawn(command, args, {
      env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: request },
      stdio: ['ignore', 'pipe', 'inherit'],
      signal,
      killSignal: 'SIGKILL',
    });
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output += text));
    child.on('error', (error) => {
      child.stdout.destroy();
      reject(error);
    });
    child.on('close', (code, killedBy) => {
      if (code === 0) resolve(output);
      else reject(new Error(`it exited with ${code ?? killedBy}`));
    });
  });
}
