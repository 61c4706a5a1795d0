import { Agent } from 'node:https';
import { readKubeConfig } from '../../src/testing/control-plane/kubeconfig.js';
import { send } from '../../src/testing/control-plane/request.js';

/** Tests reach into answers freely. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Json = any;

/** A kind, or a URL path. A path is that of a collection when a key or an object follows, else it is used as it is. */
type Target = string | { apiVersion: string; plural: string; namespaced: boolean; kind?: string };

interface Key {
  namespace?: string | undefined;
  name?: string | undefined;
}

/** `(kind, { namespace, name }, patch)` or `(path, patch)`. */
type PatchArguments = [target: Target, key: Key, patch: object] | [path: string, patch: object];

export function pathOf(target: Target, { namespace, name }: Key = {}): string {
  const item = name === undefined ? '' : `/${encodeURIComponent(name)}`;
  if (typeof target === 'string') return target + item;
  const root = target.apiVersion.includes('/') ? '/apis' : '/api';
  const scope = target.namespaced && namespace ? `/namespaces/${namespace}` : '';
  return `${root}/${target.apiVersion}${scope}/${target.plural}${item}`;
}

/** Raw JSON requests that share no code with the client under test. A refusal throws an error with its `code`. */
export function adminFor(kubeConfig: string, agent = new Agent({ keepAlive: true, timeout: 10_000 })) {
  const login = readKubeConfig(kubeConfig);

  async function request(method: string, path: string, body?: unknown, type = 'application/json'): Promise<Json> {
    const { code, body: text } = await send(login, method, path, { body, agent, headers: { 'content-type': type } });
    if (code >= 300) throw Object.assign(new Error(`${method} ${path} answered ${code}: ${text}`), { code });
    return JSON.parse(text);
  }

  function undefinedIfAbsent(error: { code?: number }) {
    if (error.code !== 404) throw error;
  }

  function patch(subresource: string, args: PatchArguments) {
    const path = args.length === 3 ? pathOf(args[0], args[1]) : args[0];
    return request('PATCH', path + subresource, args.at(-1), 'application/merge-patch+json');
  }

  return {
    request,
    /** The object, or `undefined` if there is none. */
    get: (target: Target, key?: Key): Promise<Json> => request('GET', pathOf(target, key)).catch(undefinedIfAbsent),
    /** The items in a namespace, or in all of them. */
    async list(target: Target, namespace?: string, query?: Record<string, string>): Promise<Json[]> {
      const search = query ? `?${new URLSearchParams(query)}` : '';
      const { apiVersion, kind, items } = await request('GET', pathOf(target, { namespace }) + search);
      return items.map((item: object) => ({ apiVersion, kind: kind.replace(/List$/, ''), ...item }));
    },
    /** Creates the object in its `metadata.namespace`. A kind supplies `apiVersion` and `kind`. */
    create(target: Target, object: Json): Promise<Json> {
      const type = typeof target === 'string' ? {} : { apiVersion: target.apiVersion, kind: target.kind };
      return request('POST', pathOf(target, { namespace: object.metadata?.namespace }), { ...type, ...object });
    },
    mergePatch: (...args: PatchArguments) => patch('', args),
    /** A merge patch of the status subresource: pass `{ status: … }`. */
    patchStatus: (...args: PatchArguments) => patch('/status', args),
    /** Deletes the object if it exists. `options` are Kubernetes' DeleteOptions. */
    delete: (target: Target, key?: Key, options?: object): Promise<Json> =>
      request('DELETE', pathOf(target, key), options).catch(undefinedIfAbsent),
  };
}
