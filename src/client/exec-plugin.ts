import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import { withoutArguments } from '../support/content-as-path.js';
import { ConfigError, messageOf } from '../support/errors.js';
import { getOwn, valueAt } from '../support/json.js';
import type { IssuedCredential } from './credentials.js';
import type { ClusterEntry, ExecEntry } from './kubeconfig-file.js';
import { parseJson } from '../support/parse-json.js';

/** Runs a kubeconfig's `exec` plugin. Its output never reaches an error. */
export async function runExecPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<IssuedCredential> {
  const clusterInfo = {
    server: cluster.server,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'insecure-skip-tls-verify': cluster.skipTlsVerify,
    'tls-server-name': cluster.tlsServerName,
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression,
    config: cluster.execConfig,
  };
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  const plugin = `The credential plugin "${withoutArguments(exec.command)}"`;
  if (exec.interactiveMode === 'Always' && !interactive)
    throw new ConfigError(`${plugin} has to prompt, but the standard input is no terminal`);
  const request = {
    apiVersion: exec.apiVersion ?? 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    spec: { interactive, cluster: exec.provideClusterInfo ? clusterInfo : undefined },
  };
  const failure = (why: string): Error => new ConfigError(`${plugin} ${why}`, { retryable: true });
  const output = await outputOf(exec, JSON.stringify(request), interactive, signal).catch((error: unknown) => {
    if (getOwn(error, 'code') !== 'ENOENT') throw failure(`failed: ${messageOf(error)}`);
    throw failure(`was not found. ${exec.installHint ?? ''}`.trim());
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

function outputOf(
  { command, args, env }: ExecEntry,
  request: string,
  interactive: boolean,
  signal: AbortSignal,
): Promise<string> {
  return new Promise((resolve, reject) => {
    // As under kubectl, the plugin talks to the user on standard error.
    const child = spawn(command, args, {
      env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: request },
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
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
