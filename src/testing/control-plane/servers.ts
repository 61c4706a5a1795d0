import { generateKeyPairSync, randomBytes, randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { sleep, systemClock } from '../../support/clock.js';
import { ConfigError } from '../../support/errors.js';
import { formatKubeConfig } from './kubeconfig.js';
import { send, type Login } from './request.js';
import { lastLines, type Supervised, type Supervisor } from './supervisor.js';
import { adminName, auditLogName, auditPolicy, tokenFile } from './users.js';

const host = '127.0.0.1';
const servedNames = [host, '::1', 'kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];
const startTimeoutMs = 180_000;

// The controllers that do something useful without nodes.
const controllers = [
  ...['garbagecollector', 'namespace', 'serviceaccount', 'statefulset', 'deployment', 'replicaset'],
  ...['disruption', 'pvc-protection', 'pv-protection', 'clusterrole-aggregation'],
];

// These are variables and not flags, because etcd ignores a variable that its version does not know.
const etcdDefaults = {
  ETCD_UNSAFE_NO_FSYNC: 'true',
  // The API server cannot ask an old etcd for its progress. Unless told, it fails watches that give no resourceVersion.
  ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '500ms',
};

/** Another process took a port between our choosing and a server's binding it. */
export class PortTakenError extends ConfigError {}

// The port is below the range that outgoing connections use, so that a stopped server finds it free again.
async function freePort(): Promise<number> {
  const port = randomInt(15_000, 32_000);
  const probe = createServer();
  const failure = await new Promise<NodeJS.ErrnoException | void>((resolve) => {
    probe.on('error', resolve).listen(port, host, () => probe.close(() => resolve()));
  });
  if (failure && failure.code !== 'EADDRINUSE') throw failure;
  return failure ? freePort() : port;
}

/** Starts the programs of one control plane, and waits until each is ready. */
export class Servers {
  readonly kubeConfig: string;
  readonly etcdFolder: string;
  readonly #token = randomBytes(24).toString('hex');
  #ca = '';
  #etcdUrl = '';
  #etcdFlags: string[] = [];
  #apiPort = 0;

  constructor(
    private readonly supervisor: Supervisor,
    private readonly admissionPlugins: readonly string[],
  ) {
    this.kubeConfig = join(supervisor.folder, 'admin.kubeconfig');
    this.etcdFolder = join(supervisor.folder, 'etcd');
  }

  /** Available once the API server has its port and its certificate. */
  get admin(): Login {
    return { server: `https://${host}:${this.#apiPort}`, ca: this.#ca, token: this.#token };
  }

  /** The first start picks the ports. Later ones keep them. */
  async startEtcd(binary: string, signal?: AbortSignal): Promise<Supervised> {
    if (this.#etcdUrl === '') await this.#configureEtcd();
    const etcd = this.supervisor.run('etcd', binary, this.#etcdFlags, etcdDefaults);
    // Read its log, since an answer on the port might come from someone else's etcd.
    await untilReady(etcd, async () => (await etcd.output()).includes('ready to serve client requests'), signal);
    return etcd;
  }

  /** The first start picks the port and the keys. Later ones keep them. */
  async startApiServer(binary: string, signal?: AbortSignal): Promise<Supervised> {
    if (this.#apiPort === 0) await this.#configureApiServer();
    const apiServer = this.supervisor.run('kube-apiserver', binary, [
      `--etcd-servers=${this.#etcdUrl}`,
      `--bind-address=${host}`,
      `--advertise-address=${host}`,
      `--secure-port=${this.#apiPort}`,
      '--endpoint-reconciler-type=none',
      '--tls-cert-file=serving.crt',
      '--tls-private-key-file=serving.key',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      '--allow-privileged=true',
      '--service-account-key-file=signing.key',
      '--service-account-signing-key-file=signing.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--enable-admission-plugins=${this.admissionPlugins.join(',')}`,
      // It refuses every Pod until a controller has made the namespace's default ServiceAccount.
      ...(this.admissionPlugins.includes('ServiceAccount') ? [] : ['--disable-admission-plugins=ServiceAccount']),
      '--audit-policy-file=audit-policy.json',
      `--audit-log-path=${auditLogName}`,
      '--audit-log-maxsize=1000000',
    ]);
    const isReady = async (): Promise<boolean> =>
      (await this.#serves('/readyz')) && this.#serves('/api/v1/namespaces/default');
    await untilReady(apiServer, isReady, signal);
    return apiServer;
  }

  writeKubeConfig(): void {
    writeFileSync(this.kubeConfig, formatKubeConfig({ ...this.admin, username: adminName }), { mode: 0o600 });
  }

  async startControllerManager(binary: string, signal?: AbortSignal): Promise<void> {
    const manager = this.supervisor.run('kube-controller-manager', binary, [
      `--kubeconfig=${this.kubeConfig}`,
      `--controllers=${controllers.join(',')}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=500',
      '--kube-api-burst=500',
    ]);
    const isReady = async (): Promise<boolean> =>
      (await this.#serves('/api/v1/namespaces/default/serviceaccounts/default')) && this.#hasAggregatedRoles();
    await untilReady(manager, isReady, signal);
  }

  /** `admin` takes its rules from `edit`, which takes them from `view`. So it is whole once it can list Pods. */
  async #hasAggregatedRoles(): Promise<boolean> {
    const { body } = await send(this.admin, 'GET', '/apis/rbac.authorization.k8s.io/v1/clusterroles/admin');
    const { rules } = JSON.parse(body) as { rules?: { resources?: string[]; verbs: string[] }[] | null };
    return rules?.some(({ resources, verbs }) => resources?.includes('pods') && verbs.includes('list')) ?? false;
  }

  async #configureEtcd(): Promise<void> {
    const peerUrl = `http://${host}:${await freePort()}`;
    this.#etcdUrl = `http://${host}:${await freePort()}`;
    this.#etcdFlags = [
      `--data-dir=${this.etcdFolder}`,
      `--listen-client-urls=${this.#etcdUrl}`,
      `--advertise-client-urls=${this.#etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ];
  }

  async #configureApiServer(): Promise<void> {
    this.#apiPort = await freePort();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    // The API server would make itself an RSA key, which slows down its start and every connection.
    const { issue } = await import('../../webhooks/certificates/issue.js');
    // The time is not taken from `Date`, which a test may have faked.
    const serving = await issue(servedNames, performance.timeOrigin);
    this.#ca = serving.ca;
    const files = {
      'signing.key': privateKey.export({ type: 'sec1', format: 'pem' }),
      'serving.crt': serving.cert,
      'serving.key': serving.key,
      'tokens.csv': tokenFile(this.#token),
      'audit-policy.json': JSON.stringify(auditPolicy),
      [auditLogName]: '',
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.supervisor.folder, name), content);
  }

  async #serves(path: string): Promise<boolean> {
    return (await send(this.admin, 'GET', path)).code === 200;
  }
}

async function untilReady(program: Supervised, isReady: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
  const start = systemClock.now();
  const ended = program.exited.then(({ failure }) => `ended while starting (${failure ?? 'exit code 0'})`);
  for (;;) {
    signal?.throwIfAborted();
    const state = await Promise.race([ended, isReady().catch(() => false)]);
    if (state === true) return;
    const waitedMs = systemClock.now() - start;
    if (state === false && waitedMs < startTimeoutMs) {
      // A slow start means a busy machine, and each question makes it busier.
      await sleep(systemClock, Math.min(Math.max(waitedMs / 20, 100), 1000), signal);
      continue;
    }
    await program.kill();
    const output = await program.output();
    const Failure = output.includes('address already in use') ? PortTakenError : ConfigError;
    const what = state || `was not ready after ${startTimeoutMs / 1000} s`;
    throw new Failure(`${program.name} ${what}:\n${lastLines(output)}`);
  }
}
