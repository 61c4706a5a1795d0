import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { refuseContentAsPath } from '../support/content-as-path.js';
import { ConfigError, messageOf } from '../support/errors.js';
import { formatPath, getOwn, isObject, type JsonObject, type Path } from '../support/json.js';
import { readDocuments } from '../yaml/documents.js';
import { InputError } from '../yaml/input-error.js';
import { YamlSource } from '../yaml/source.js';

export interface ClusterEntry {
  readonly server?: string;
  readonly caData?: string;
  readonly caFile?: string;
  readonly skipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  readonly disableCompression?: boolean;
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
  /** Whether the plugin may prompt: `Never`, `Always`, or by default `IfAvailable`. */
  readonly interactiveMode?: string;
}

/** The settings of the `oidc` auth provider. */
export interface OidcEntry {
  /** The kubeconfig and the name of its user, where renewed tokens are saved. */
  readonly file: string;
  readonly user: string;
  readonly issuer?: string;
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly caData?: string;
  readonly caFile?: string;
  readonly idToken?: string;
  readonly refreshToken?: string;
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
  readonly oidc?: OidcEntry;
  /** An auth provider as the file has it. All but `oidc` are left to client-node. */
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
  let bytes: Buffer;
  try {
    bytes = await readFile(path);
  } catch (error) {
    if (getOwn(error, 'code') === 'ENOENT') return undefined;
    refuseContentAsPath('kubeconfig', path);
    throw new ConfigError(`Cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
  const root = new Section(path, parse(path, bytes), []);
  const named = <T>(noun: string, read: (section: Section, name: string) => T): Map<string, T> =>
    new Map(
      root.items(`${noun}s`).map((item) => {
        const name = item.text('name') ?? '';
        return [name, read(item.section(noun), name)];
      }),
    );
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

/** The content of a setting that a kubeconfig gives in base64 or as a path. */
export async function readInlineOrFile(noun: string, base64?: string, path?: string): Promise<string | undefined> {
  if (base64) return Buffer.from(base64, 'base64').toString();
  try {
    return path && (await readFile(path, 'utf8'));
  } catch (error) {
    refuseContentAsPath(noun, path);
    throw new ConfigError(`Cannot read the ${noun}: ${messageOf(error)}`, { retryable: true });
  }
}

function parse(path: string, bytes: Buffer): unknown {
  try {
    // Like kubectl, read the first document and ignore the rest.
    const [document] = readDocuments(new YamlSource(path, bytes));
    return document?.value;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const place = error.position ? ` at line ${error.position.line}` : '';
    throw new ConfigError(`The kubeconfig ${path} is not valid YAML${place}: ${error.problem}`);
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
    disableCompression: cluster.flag('disable-compression'),
    execConfig: forExec?.map('extension'),
  };
}

function readUser(user: Section, name: string): UserEntry {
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
  const provider = user.section('auth-provider');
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
    oidc: provider.text('name') === 'oidc' ? readOidc(provider.section('config'), name) : undefined,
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
    interactiveMode: exec.text('interactiveMode'),
  };
}

function readOidc(config: Section, user: string): OidcEntry {
  return {
    file: config.source,
    user,
    issuer: config.text('idp-issuer-url'),
    clientId: config.text('client-id'),
    clientSecret: config.text('client-secret'),
    caData: config.text('idp-certificate-authority-data'),
    // kubectl resolves this one path against the working directory, and not against the kubeconfig's folder.
    caFile: config.text('idp-certificate-authority'),
    idToken: config.text('id-token'),
    refreshToken: config.text('refresh-token'),
  };
}

const isText = (value: unknown): value is string => typeof value === 'string';

/** A map inside a kubeconfig. Checked by hand, since loading ajv would cost more than all the rest of connecting. */
class Section {
  constructor(
    readonly source: string,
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
