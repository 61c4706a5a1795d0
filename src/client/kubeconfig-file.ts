import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { ConfigError, messageOf } from '../support/errors.js';
import { formatPath, getOwn, isObject, valueAt, type JsonObject, type Path } from '../support/json.js';

export interface ClusterEntry {
  readonly server?: string;
  readonly caData?: string;
  readonly caFile?: string;
  readonly skipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  /** Handed to an exec plugin that asks for it. */
  readonly execConfig?: unknown;
}

export interface ExecEntry {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly installHint?: string;
  readonly provideClusterInfo: boolean;
}

export interface UserEntry {
  readonly token?: string;
  readonly tokenFile?: string;
  readonly certData?: string;
  readonly certFile?: string;
  readonly keyData?: string;
  readonly keyFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly exec?: ExecEntry;
  readonly authProvider?: JsonObject;
  /** The `Impersonate-` headers. */
  readonly impersonation?: Readonly<Record<string, string | string[]>>;
}

/** One kubeconfig file, its relative paths resolved. */
export interface KubeConfigFile {
  readonly path: string;
  readonly currentContext: string | undefined;
  readonly contexts: Map<string, { cluster?: string; user?: string; namespace?: string }>;
  readonly clusters: Map<string, ClusterEntry>;
  readonly users: Map<string, UserEntry>;
}

/** Reads a kubeconfig, or gives `undefined` if there is no such file. No error quotes its content. */
export async function readKubeConfigFile(path: string): Promise<KubeConfigFile | undefined> {
  let text: string;
  try {
    text = await readFile(path, 'utf8');
  } catch (error) {
    if (getOwn(error, 'code') === 'ENOENT') return undefined;
    throw new ConfigError(`Cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
  const root = new Section(path, await parse(path, text), []);
  const named = <T>(noun: string, read: (section: Section) => T): Map<string, T> =>
    new Map(root.items(`${noun}s`).map((item) => [item.text('name') ?? '', read(item.section(noun))]));
  return {
    path,
    currentContext: root.text('current-context'),
    contexts: named('context', (context) => ({
      cluster: context.text('cluster'),
      user: context.text('user'),
      namespace: context.text('namespace'),
    })),
    clusters: named('cluster', readCluster),
    users: named('user', readUser),
  };
}

async function parse(path: string, text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    const { parse: parseYaml } = await import('yaml');
    try {
      return parseYaml(text, { logLevel: 'error', uniqueKeys: false, merge: true });
    } catch (error) {
      const line = valueAt(error, ['linePos', 0, 'line']);
      throw new ConfigError(
        `The kubeconfig ${path} is not valid YAML${typeof line === 'number' ? ` at line ${line}` : ''}`,
      );
    }
  }
}

function readCluster(cluster: Section): ClusterEntry {
  const forExec = cluster.items('extensions').find((item) => item.text('name') === 'client.authentication.k8s.io/exec');
  return {
    server: cluster.text('server'),
    caData: cluster.text('certificate-authority-data'),
    caFile: cluster.file('certificate-authority'),
    skipTlsVerify: cluster.flag('insecure-skip-tls-verify'),
    tlsServerName: cluster.text('tls-server-name'),
    proxyUrl: cluster.text('proxy-url'),
    execConfig: forExec?.map('extension'),
  };
}

function readUser(user: Section): UserEntry {
  const impersonation: Record<string, string | string[]> = {};
  const add = (header: string, value: string | string[] | undefined): void => {
    if (value?.length) impersonation[`impersonate-${header}`] = value;
  };
  add('user', user.text('as'));
  add('uid', user.text('as-uid'));
  add('group', user.texts('as-groups'));
  for (const key of Object.keys(user.map('as-user-extra') ?? {})) {
    add(`extra-${encodeURIComponent(key)}`, user.section('as-user-extra').texts(key));
  }
  return {
    token: user.text('token'),
    tokenFile: user.file('tokenFile') ?? user.file('token-file'),
    certData: user.text('client-certificate-data'),
    certFile: user.file('client-certificate'),
    keyData: user.text('client-key-data'),
    keyFile: user.file('client-key'),
    username: user.text('username'),
    password: user.text('password'),
    exec: user.map('exec') && readExec(user.section('exec')),
    authProvider: user.map('auth-provider'),
    impersonation,
  };
}

function readExec(exec: Section): ExecEntry {
  const command = exec.text('command') ?? '';
  return {
    apiVersion: exec.text('apiVersion'),
    // A bare name is looked up on PATH.
    command: basename(command) === command ? command : (exec.file('command') ?? command),
    args: exec.texts('args'),
    env: Object.fromEntries(exec.items('env').map((item) => [item.text('name') ?? '', item.text('value') ?? ''])),
    installHint: exec.text('installHint'),
    provideClusterInfo: exec.flag('provideClusterInfo'),
  };
}

const isText = (value: unknown): value is string => typeof value === 'string';

/** A map inside a kubeconfig. Checked by hand, since loading ajv would cost more than all the rest of connecting. */
class Section {
  constructor(
    private readonly source: string,
    private readonly value: unknown,
    private readonly path: Path,
  ) {
    if (value !== undefined && value !== null && !isObject(value)) this.#refuse(path, 'a map');
  }

  text(key: string): string | undefined {
    return this.#read(key, 'a string', isText) || undefined;
  }

  file(key: string): string | undefined {
    const path = this.text(key);
    return path && resolve(dirname(this.source), path);
  }

  flag(key: string): boolean {
    return this.#read(key, 'true or false', (value) => typeof value === 'boolean') ?? false;
  }

  texts(key: string): string[] {
    return (
      this.#read(key, 'a list of strings', (value): value is string[] => Array.isArray(value) && value.every(isText)) ??
      []
    );
  }

  map(key: string): JsonObject | undefined {
    return this.#read(key, 'a map', isObject);
  }

  section(key: string): Section {
    return new Section(this.source, getOwn(this.value, key), [...this.path, key]);
  }

  items(key: string): Section[] {
    const items = this.#read<unknown[]>(key, 'a list', Array.isArray) ?? [];
    return items.map((item, position) => new Section(this.source, item, [...this.path, key, position]));
  }

  #read<T>(key: string, expected: string, fits: (value: unknown) => value is T): T | undefined {
    const value = getOwn(this.value, key) ?? undefined;
    return value === undefined || fits(value) ? value : this.#refuse([...this.path, key], expected);
  }

  #refuse(path: Path, expected: string): never {
    throw new ConfigError(`In the kubeconfig ${this.source}, ${formatPath(path) || 'the content'} must be ${expected}`);
  }
}
