import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { dirname, join } from 'node:path';
import { sleep, systemClock } from '../../support/clock.js';
import { ConfigError, KubeSyncerError } from '../../support/errors.js';
import { getOwn, valueAt } from '../../support/json.js';
import { AuditLog, type AuditedRequest } from './audit-log.js';
import { formatKubeConfig, readKubeConfig, type Identity } from './kubeconfig.js';
import { send } from './request.js';

/** The users of a control plane, and what they sent. */
export interface Users {
  /**
   * The path of a kubeconfig for a cluster admin whose requests are audited. Each name is a user of its own, and the
   * same name gives the same user again. The server knows it by a number, such as `user-7`.
   *
   * @example
   * const tested = await createEngine({ name: 'my-operator', kubeConfig: await cluster.user('operator') });
   */
  user(this: void, name: string): Promise<string>;
  /**
   * The path of a kubeconfig for an existing ServiceAccount. Its requests are audited. With `asInPod`, its default
   * namespace is the account's, where an operator looks for its Lease and its webhooks' Secret.
   *
   * @example
   * const kubeConfig = await cluster.serviceAccount('operators', 'my-operator', { asInPod: true });
   */
  serviceAccount(this: void, namespace: string, name: string, options?: { asInPod?: boolean }): Promise<string>;
  /**
   * Every request of a kubeconfig's user that has been answered so far, in the order of the answers.
   *
   * @example
   * const requests = await cluster.requests(await cluster.user('operator'));
   * console.log(requests.filter(({ verb }) => verb === 'patch'));
   */
  requests(this: void, kubeConfig: string): Promise<AuditedRequest[]>;
}

export const adminName = 'admin';
export const auditLogName = 'audit.log';
const barrierName = 'barrier';
const auditedGroup = 'kube-syncer:audited';
const tokenLifetimeSeconds = 24 * 60 * 60;

// The server reads its static tokens once, so the users are made in advance and handed out on demand.
const poolSize = 20_000;

export const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: [auditedGroup, 'system:serviceaccounts'] }, { level: 'None' }],
};

const tokenOf = (adminToken: string, username: string): string => `${adminToken}-${username}`;

/** The content of the API server's `--token-auth-file`. */
export function tokenFile(adminToken: string): string {
  const audited = [barrierName, ...Array.from({ length: poolSize }, (_, slot) => `user-${slot}`)];
  const rows = audited.map((name) => `${tokenOf(adminToken, name)},${name},${name},"system:masters,${auditedGroup}"\n`);
  return `${adminToken},${adminName},${adminName},system:masters\n${rows.join('')}`;
}

/** Needs only the admin's kubeconfig, so other processes can share a control plane. They never share a user. */
export function usersOf(adminKubeConfig: string): Users {
  const folder = dirname(adminKubeConfig);
  const admin = readKubeConfig(adminKubeConfig);
  const log = new AuditLog(join(folder, auditLogName));
  const keptAlive = new Agent({ keepAlive: true, timeout: 10_000 });
  const named = new Map<string, string>();
  const identity = (username: string): Identity => ({ ...admin, username, token: tokenOf(admin.token, username) });

  // Creating a file exclusively is the claim, and it holds across processes.
  function claimUser(): string {
    const pool = join(folder, 'users');
    mkdirSync(pool, { recursive: true });
    for (let slot = readdirSync(pool).length; slot < poolSize; slot++) {
      const file = join(pool, `user-${slot}.kubeconfig`);
      try {
        writeFileSync(file, formatKubeConfig(identity(`user-${slot}`)), { flag: 'wx', mode: 0o600 });
        return file;
      } catch (error) {
        if (getOwn(error, 'code') !== 'EEXIST') throw error;
      }
    }
    throw new ConfigError(`All ${poolSize} users of this control plane are taken`);
  }

  // The server logs a request after answering it, so wait for the line of a later request.
  async function awaitBarrier(): Promise<void> {
    const id = randomUUID();
    const ask = (agent?: Agent): ReturnType<typeof send> =>
      send(identity(barrierName), 'GET', '/api', { headers: { 'audit-id': id }, agent });
    // The kept connection may be one to a server that has since restarted.
    const answer = await ask(keptAlive).catch(() => ask().catch(() => null));
    // A server that is down has logged all that it ever will.
    if (answer?.code !== 200) return;
    const deadline = systemClock.now() + 60_000;
    while (!(await log.requestsOf(barrierName)).has(id)) {
      if (systemClock.now() > deadline) throw new KubeSyncerError('The API server stopped writing its audit log');
      await sleep(systemClock, 5);
    }
  }

  function requireRunning(): void {
    if (!existsSync(adminKubeConfig)) throw new ConfigError('This control plane has been stopped');
  }

  return {
    user: (name) =>
      new Promise((resolve) => {
        requireRunning();
        const file = named.get(name) ?? claimUser();
        named.set(name, file);
        resolve(file);
      }),

    async serviceAccount(namespace, name, { asInPod = false } = {}) {
      requireRunning();
      const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}/token`;
      const answer = await send(admin, 'POST', path, { body: { spec: { expirationSeconds: tokenLifetimeSeconds } } });
      const body: unknown = JSON.parse(answer.body);
      const token = valueAt(body, ['status', 'token']);
      if (typeof token !== 'string') {
        throw new ConfigError(`No token for ServiceAccount ${namespace}/${name}: ${String(getOwn(body, 'message'))}`);
      }
      const file = join(folder, `${randomUUID()}.kubeconfig`);
      const username = `system:serviceaccount:${namespace}:${name}`;
      writeFileSync(file, formatKubeConfig({ ...admin, username, token }, asInPod ? namespace : undefined), {
        mode: 0o600,
      });
      return file;
    },

    async requests(kubeConfig) {
      requireRunning();
      const { username, ca } = readKubeConfig(kubeConfig);
      // An empty list here would pass for "no writes".
      if (username === adminName) throw new ConfigError('The admin is not audited: take a kubeconfig from user()');
      if (ca !== admin.ca) throw new ConfigError(`${kubeConfig} does not belong to this control plane`);
      await awaitBarrier();
      return [...(await log.requestsOf(username)).values()];
    },
  };
}
